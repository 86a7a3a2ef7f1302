//! Applies an encoding, by column name, to a later table.

use std::collections::HashSet;
use std::ops::Range;

use mtrl_data::Table;
use rayon::prelude::*;

use super::arrange::{Arranged, BLOCK, Encoded};
use super::encoding::Encoding;
use super::rows::{self, Cells, Tally};
use crate::columns::examples::Examples;
use crate::columns::header::Header;
use crate::error::Error;
use crate::notice::Notice;

impl Encoding {
    /// The labelled cells of a later table, as a solver takes them but in the file's units.
    pub fn examples(
        &self,
        table: &Table,
        targets: &[String],
        notices: &mut Vec<Notice>,
    ) -> Result<Examples, Error> {
        let examples = self.some_examples(table, targets)?;
        notices.extend(self.unweighted(&examples));
        notices.extend(examples.left_out.notices(!examples.rows.is_empty())?);
        Ok(examples)
    }

    /// The same for a part of a table, which may have none.
    pub fn some_examples(&self, table: &Table, targets: &[String]) -> Result<Examples, Error> {
        let mut examples = Examples::read_part(table, self.label_columns(table.names(), targets)?)?;
        self.target.read(table, &mut examples)?;
        // A wide table may spell a task's column in another letter case.
        if examples.columns.task.is_none() {
            let known = Header::new(&self.columns.targets);
            let header: HashSet<&String> = table.names().iter().collect();
            for task in &mut examples.tasks {
                let own = known.find(task)?.map(|t| &known.names[t]);
                own.filter(|own| !header.contains(own)).inspect(|own| task.clone_from(own));
            }
        }
        Ok(examples)
    }

    /// A notice if the model has weights and `examples` have none.
    pub fn unweighted(&self, examples: &Examples) -> Option<Notice> {
        let column = self.columns.weight.clone().filter(|_| examples.weights.is_none())?;
        Some(Notice::Unweighted { column })
    }

    /// Encodes a later table's `examples`. The table is freed on the way.
    pub fn apply(
        &self,
        table: Table,
        examples: Examples,
        notices: &mut Vec<Notice>,
    ) -> Result<Encoded, Error> {
        Arranged::new(table, self, examples, None, notices)?.finish(self)
    }

    /// The checked cells of each input. `tallies` count what is missing or new among `rows`.
    pub fn cells<'a>(
        &self,
        table: &'a Table,
        rows: &[usize],
        tallies: &mut [Tally],
    ) -> Result<Vec<Cells<'a>>, Error> {
        let mut all = Vec::new();
        for ((feature, columns), tally) in
            self.features.iter().zip(self.feature_columns(table.names())?).zip(tallies)
        {
            all.push(feature.read(
                feature.column(table, &columns)?,
                table.places(),
                rows,
                tally,
            )?);
        }
        all.extend(self.last_input(table)?.map(Cells::Numbers));
        Ok(all)
    }

    /// Calls `each(range, inputs)` on blocks of `rows` in parallel, where `inputs` holds
    /// `rows[range]` in standard units, and returns the results in order.
    pub fn map_blocks<T: Send>(
        &self,
        table: &Table,
        rows: &[usize],
        tallies: &mut [Tally],
        each: impl Fn(Range<usize>, &[f64]) -> T + Sync,
    ) -> Result<Vec<T>, Error> {
        let (cells, scales) = (self.cells(table, rows, tallies)?, self.input_scales());
        let block = |inputs: &mut Vec<f64>, (i, rows): (usize, &[usize])| {
            inputs.resize(rows.len() * scales.len(), 0.0);
            rows::write_rows(&cells, self.indexed, rows, inputs);
            rows::standardize(&scales, self.indexed, inputs);
            each(i * BLOCK..i * BLOCK + rows.len(), inputs)
        };
        Ok(rows.par_chunks(BLOCK).enumerate().map_init(Vec::new, block).collect())
    }

    /// An empty tally for each feature.
    pub fn tallies(&self) -> Vec<Tally> {
        vec![Tally::default(); self.features.len()]
    }

    pub fn notices(&self, tallies: &[Tally]) -> Vec<Notice> {
        tallies.iter().zip(&self.features).flat_map(|(tally, f)| tally.notices(f)).collect()
    }
}
