//! The rows, sorted by the first grouping and cut into shards of whole levels.

use std::ops::Range;

use mtrl_family::Observation;
use mtrl_linalg::Matrix;
use mtrl_spec::{Block, Error, Grouping};
use rayon::prelude::*;

use super::layout::{Group, Layout};
use crate::problem::Problem;

/// A shard has at least this many rows, so that its work outweighs handing it to a thread.
const FEWEST_ROWS: usize = 4096;
const MOST_SHARDS: usize = 32;
/// About this many rows stand for all, where each costs the square of the fixed columns.
const SAMPLE: usize = 500;

/// Some levels of the first grouping, and their rows. Without such a grouping, each row is a level.
#[derive(Debug, Default)]
pub(crate) struct Rows {
    /// Where each level's rows start, and where the last one's end.
    pub starts: Vec<usize>,
    pub design: Matrix,
    pub observations: Vec<Observation>,
    pub frequencies: Vec<f64>,
    pub offsets: Vec<f64>,
    /// Whether each row is one of the [`SAMPLE`].
    pub is_sampled: Vec<bool>,
    /// Level by level, the unknowns that its rows touch, ascending.
    links: Vec<u32>,
    link_starts: Vec<usize>,
    /// For each row and each column of the other groupings, its unknown, and that one's place among its
    /// level's links.
    unknowns: Vec<u32>,
    places: Vec<u32>,
}

impl Rows {
    pub fn len(&self) -> usize {
        self.observations.len()
    }

    pub fn n_levels(&self) -> usize {
        self.starts.len() - 1
    }

    /// The rows of a `level`.
    #[inline]
    pub fn of(&self, level: usize) -> Range<usize> {
        self.starts[level]..self.starts[level + 1]
    }

    /// Where a level's links lie among all.
    #[inline]
    pub fn link_range(&self, level: usize) -> Range<usize> {
        self.link_starts[level]..self.link_starts[level + 1]
    }

    #[inline]
    pub fn links(&self, level: usize) -> &[u32] {
        &self.links[self.link_range(level)]
    }

    pub fn n_links(&self) -> usize {
        self.links.len()
    }

    /// The unknowns of row `i`, which has `count` of them, and their places among its level's links.
    #[inline]
    pub fn unknowns(&self, i: usize, count: usize) -> (&[u32], &[u32]) {
        (&self.unknowns[i * count..][..count], &self.places[i * count..][..count])
    }
}

/// One of the problem's rows.
#[derive(Clone, Copy)]
struct Source {
    example: u32,
    task: u32,
    level: u32,
    is_sampled: bool,
}

/// The shards. Their designs hold the columns as they are stated: the random ones, the fixed ones, those that
/// are `spanned`, and the targets less their offsets.
pub(crate) fn read(problem: &Problem<'_>, layout: &Layout) -> Result<Vec<Rows>, Error> {
    let (tasks, mut sources) = (problem.tasks, Vec::with_capacity(problem.tasks.n_rows()));
    let stride = tasks.team().count(tasks.n_rows()).div_ceil(SAMPLE) | 1;
    for (t, example) in
        (0..tasks.n_tasks()).flat_map(|t| tasks.range(t).map(move |example| (t, example)))
    {
        // The sample is the same however the table is cut into parts. A prime spreads it over the tasks.
        let is_sampled =
            (7919 * tasks.number(t) + example - tasks.range(t).start).is_multiple_of(stride);
        let mut source =
            Source { example: example as u32, task: t as u32, level: example as u32, is_sampled };
        if layout.first.grouping.is_some() {
            source.level = level(problem, &layout.first, source)? as u32;
        }
        sources.push(source);
    }
    sources.sort_by_key(|source| source.level);

    // Each shard has its own copy of the other groupings' system.
    let unknowns = layout.n_unknowns();
    let copy = unknowns * layout.n_sides() + (unknowns * unknowns / 4).min(sources.len());
    let size = FEWEST_ROWS.max(copy).max(sources.len().div_ceil(MOST_SHARDS));
    let (mut shards, mut left, mut first_level) = (Vec::new(), &sources[..], 0);
    while let Some(last) = left.get(size.min(left.len()).wrapping_sub(1)) {
        let (own, later) = left.split_at(left.partition_point(|source| source.level <= last.level));
        let end =
            if later.is_empty() { layout.first.n_levels } else { 0 }.max(last.level as usize + 1);
        shards.push((own, first_level..end));
        (left, first_level) = (later, end);
    }
    let blocks = blocks(problem, layout);
    shards
        .into_par_iter()
        .map(|(own, levels)| read_shard(problem, layout, &blocks, own, levels))
        .collect()
}

fn blocks<'a>(problem: &Problem<'a>, layout: &Layout) -> Vec<&'a Block> {
    let placements = layout.groups().flat_map(|group| &group.terms);
    let random = placements.flat_map(|placed| &problem.spec.random[placed.term].blocks);
    random
        .chain(layout.fixed.iter().map(|column| &problem.spec.fixed[column.term].block))
        .chain(problem.spanned)
        .collect()
}

fn level(problem: &Problem<'_>, group: &Group, source: Source) -> Result<usize, Error> {
    let Some(Grouping::Category { input, levels }) = group.grouping else {
        return Ok(source.task as usize);
    };
    let cell = problem.tasks.rows().row(source.example as usize)[input];
    if (0.0..levels as f64).contains(&cell) {
        Ok(cell as usize)
    } else {
        Err(Error::Level { input, levels, cell })
    }
}

fn read_shard(
    problem: &Problem<'_>,
    layout: &Layout,
    blocks: &[&Block],
    sources: &[Source],
    levels: Range<usize>,
) -> Result<Rows, Error> {
    let (tasks, response) = (problem.tasks, &problem.spec.response);
    let mut rows =
        Rows { design: Matrix::zeros(sources.len(), blocks.len() + 1), ..Rows::default() };
    rows.is_sampled = sources.iter().map(|source| source.is_sampled).collect();
    let mut cells = Vec::with_capacity(sources.len() * tasks.dim());
    for (i, source) in sources.iter().enumerate() {
        let (example, inputs) =
            (source.example as usize, tasks.rows().row(source.example as usize));
        let weight = tasks.weight(source.task as usize, example) / response.unit_weight;
        let row =
            Observation { target: tasks.targets()[example], weight, size: response.size(inputs) };
        if !(weight > 0.0 && response.likelihood.admits(row)) {
            return Err(Error::Target { row: example, target: row.target });
        }
        cells.extend_from_slice(inputs);
        rows.observations.push(row);
        rows.frequencies.push(problem.frequencies.map_or(1.0, |all| all[example]));
        rows.offsets.push(response.offset(inputs));
        rows.design[(i, blocks.len())] = row.target - rows.offsets[i];
        for group in &layout.rest {
            rows.unknowns
                .extend(group.unknowns_of(level(problem, group, *source)?).map(|own| own as u32));
        }
    }
    blocks.iter().enumerate().for_each(|(j, block)| block.write(&cells, 1.0, &mut rows.design, j));

    let mut end = 0;
    rows.starts.push(end);
    for level in levels {
        end += sources[end..].iter().take_while(|source| source.level as usize == level).count();
        rows.starts.push(end);
    }
    link(&mut rows, layout);
    Ok(rows)
}

/// Lists each level's links.
fn link(rows: &mut Rows, layout: &Layout) {
    let (count, mut own) = (layout.n_random() - layout.first.width(), Vec::new());
    let mut places = vec![0; layout.n_unknowns()];
    rows.link_starts.push(0);
    for ends in rows.starts.windows(2) {
        let unknowns = &rows.unknowns[ends[0] * count..ends[1] * count];
        unknowns.clone_into(&mut own);
        own.sort_unstable();
        own.dedup();
        own.iter().zip(0..).for_each(|(unknown, place)| places[*unknown as usize] = place);
        rows.places.extend(unknowns.iter().map(|unknown| places[*unknown as usize]));
        rows.links.extend_from_slice(&own);
        rows.link_starts.push(rows.links.len());
    }
}
