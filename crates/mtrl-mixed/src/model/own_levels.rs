//! Levels of large categories that came after the fit, such as the classes of a new school. Each task learns those that its
//! rows have together with its head, and keeps them to itself, so that no other task changes.

use std::collections::BTreeMap;

use mtrl_family::Normal;
use mtrl_linalg::{Rows, axpy};
use mtrl_spec::unseen_key;

use super::fitted::Model;
use super::store::{LevelEffect, NewLevel, Stored};

/// One update learns this many levels of a task at most, those with the most rows. The others count as noise.
const MOST_LEVELS: usize = 200;

impl NewLevel {
    /// Its effect on score `k` of `task`, if that has met it.
    pub(crate) fn effect(self, task: Option<Stored<'_>>, k: usize) -> Option<&LevelEffect> {
        let known = task?.levels;
        Some(&known[known.binary_search_by_key(&self, |own| own.level).ok()?].effects[k])
    }
}

impl Model {
    /// Each new level of `row`, with the factor by which its effect enters the score.
    pub(crate) fn new_levels(&self, row: &[f64]) -> impl Iterator<Item = (NewLevel, f64)> {
        let spreads = &self.shared.spreads[self.shared.spreads.len() - self.design.sparse.len()..];
        self.design.sparse.iter().zip(spreads).enumerate().filter_map(|(term, (placed, spread))| {
            let (input, value) = placed.block.category(row)?;
            Some((NewLevel { term, key: unseen_key(row[input])? }, value * spread.variance.sqrt()))
        })
    }

    /// The new levels that are to be learned from a task's `rows`, ascending.
    pub(crate) fn levels_to_learn(&self, rows: Rows<'_>) -> Vec<NewLevel> {
        let mut counts = BTreeMap::new();
        for (level, _) in rows.iter().flat_map(|row| self.new_levels(row)) {
            *counts.entry(level).or_insert(0usize) += 1;
        }
        let mut levels: Vec<NewLevel> = counts.keys().copied().collect();
        levels.sort_by_key(|level| std::cmp::Reverse(counts[level]));
        levels.truncate(MOST_LEVELS);
        levels.sort_unstable();
        levels
    }

    /// What the levels that `task` has learned add to the mean and to the variance of score `k` of `row`, given its head.
    pub(crate) fn own_levels(&self, task: Option<Stored<'_>>, k: usize, row: &[f64]) -> Normal {
        let mut change = Normal::default();
        for (effect, factor) in self.learned_levels(task, k, row) {
            change.mean += factor * effect.mean;
            change.variance += factor * factor * (effect.variance - 1.0);
        }
        change
    }

    /// Turns the head's `features` into the slopes of that score in the head, through those levels too.
    pub(crate) fn add_level_slopes(
        &self,
        task: Option<Stored<'_>>,
        k: usize,
        row: &[f64],
        features: &mut [f64],
    ) {
        self.learned_levels(task, k, row)
            .for_each(|(effect, factor)| axpy(factor, &effect.slopes, features));
    }

    fn learned_levels<'a>(
        &self,
        task: Option<Stored<'a>>,
        k: usize,
        row: &[f64],
    ) -> impl Iterator<Item = (&'a LevelEffect, f64)> {
        self.new_levels(row)
            .filter_map(move |(level, factor)| Some((level.effect(task, k)?, factor)))
    }
}
