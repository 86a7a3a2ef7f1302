//! Which tasks are neighbours, by name.

use std::sync::Arc;

use mtrl_data::{Labels, Table};
use mtrl_frame::{Aliases, Notice, cells};
use mtrl_related::Graph;

use crate::error::{Error, NeighbourError};

/// A table of edges: two columns of tasks, and perhaps one of weights.
///
/// An edge has no direction, and one that comes again has the mean of its weights. A loop, a weight of zero and a task with a
/// blank beside it add no edge. A name that the training table lacks is a task with no rows.
#[derive(Debug, Clone, PartialEq)]
pub struct Neighbours(Arc<Edges>);

#[derive(Debug, PartialEq)]
struct Edges {
    header: Vec<String>,
    ends: [Labels; 2],
    weights: Vec<f64>,
}

impl Neighbours {
    /// Reads the columns by their places, whatever their names.
    pub fn new(table: &Table) -> Result<Self, Error> {
        let weights = match table.columns().len() {
            2 => vec![1.0; table.n_rows()],
            3 => cells::numbers_in(table, 2)?.into_owned(),
            count => return Err(NeighbourError::Columns(count).into()),
        };
        let ends = [0, 1].map(|j| cells::labels(&table.columns()[j]).into_owned());
        let is_edge = |row: usize| ends.iter().all(|end| end.get(row).is_some());
        if let Some(row) = (0..weights.len())
            .find(|row| is_edge(*row) && !(0.0..f64::INFINITY).contains(&weights[*row]))
        {
            return Err(NeighbourError::Weight(table.place(row)).into());
        }
        Ok(Self(Arc::new(Edges { header: table.names().to_vec(), ends, weights })))
    }

    /// The graph on some sorted `tasks`, and after them on the names that only it has, which come beside it.
    pub(crate) fn graph(
        &self,
        tasks: &[String],
        notices: &mut Vec<Notice>,
    ) -> Result<(Graph, Vec<String>), Error> {
        let (Edges { header, ends, weights }, aliases) = (&*self.0, Aliases::default());
        let known =
            |name: &String| tasks.binary_search(name).ok().or_else(|| aliases.find(tasks, name));
        let rows = (0..weights.len())
            .filter(|row| weights[*row] > 0.0 && ends[0].get(*row) != ends[1].get(*row));
        let rows =
            Vec::from_iter(rows.filter(|row| ends.iter().all(|end| end.get(*row).is_some())));
        let name = |side: usize, row: usize| &ends[side].levels()[ends[side].codes()[row] as usize];
        let mut edges =
            Vec::from_iter(rows.iter().map(|row| (name(0, *row), name(1, *row), weights[*row])));
        // A file with no header has an edge in its place.
        if header[..2].iter().all(|own| known(own).is_some()) {
            edges.extend(
                header
                    .get(2)
                    .map_or(Some(1.0), |own| cells::number(own))
                    .filter(|own| *own > 0.0)
                    .map(|weight| (&header[0], &header[1], weight)),
            );
        }

        let mut others = Vec::from_iter(
            edges.iter().flat_map(|own| [own.0, own.1]).filter(|own| known(own).is_none()),
        );
        if others.len() == 2 * edges.len() {
            return Err(NeighbourError::NoTasks(tasks.iter().take(3).cloned().collect()).into());
        }
        others.sort_unstable();
        others.dedup();
        let place = |name: &String| {
            known(name).unwrap_or_else(|| tasks.len() + others.partition_point(|own| *own < name))
                as u32
        };
        let graph = Graph::new(edges.iter().map(|(a, b, weight)| (place(a), place(b), *weight)));
        let others = Vec::from_iter(others.into_iter().cloned());
        notices.extend(
            (!others.is_empty()).then(|| Notice::RowlessNeighbours { tasks: others.clone() }),
        );
        Ok((graph, others))
    }
}
