//! Where each column goes. A row of the design has the random columns, grouping by grouping, and then the
//! *sides*: the fixed columns, score by score, and last the response.

use std::ops::Range;

use mtrl_data::{Tasks, Team};
use mtrl_family::Support;
use mtrl_spec::{Covariance, Error, Grouping, Spec};

use super::autoregression::Autoregression;

/// A term's column, in the linear predictor of one score.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FixedColumn {
    /// Its place in [`Spec::fixed`].
    pub term: usize,
    /// The score.
    pub score: usize,
}

#[derive(Debug, Clone)]
pub(crate) struct Layout {
    pub n_scores: usize,
    /// The link to any other parts of the rows. Each has its own levels of the first grouping.
    pub team: Team,
    /// The grouping that is integrated out level by level, which is the one with most effects, or the task if the rows
    /// are in parts. In a model that has none, it has no columns.
    pub first: Group,
    /// The other groupings, whose effects are the unknowns of one system.
    pub rest: Vec<Group>,
    pub fixed: Vec<FixedColumn>,
    /// The score of each column of the design, and which sides are those of each score. Both are without
    /// the columns that are aliased.
    pub scores: Vec<usize>,
    pub sides: Vec<Range<usize>>,
}

/// All the random terms of one grouping.
#[derive(Debug, Clone, Default)]
pub(crate) struct Group {
    pub grouping: Option<Grouping>,
    pub n_levels: usize,
    /// The same with those of any other parts.
    pub all_levels: usize,
    /// Its columns of the design.
    pub columns: Range<usize>,
    /// Its effects among the system's unknowns, level by level.
    pub unknowns: Range<usize>,
    pub terms: Vec<Placement>,
}

/// A random term, in the linear predictor of one score.
#[derive(Debug, Clone)]
pub(crate) struct Placement {
    /// Its place in [`Spec::random`].
    pub term: usize,
    pub score: usize,
    pub rank: usize,
    pub process: Option<Autoregression>,
    /// Its place among a level's effects.
    pub effects: Range<usize>,
}

impl Group {
    /// The number of effects of one level.
    pub fn width(&self) -> usize {
        self.columns.len()
    }

    /// The effects of `level` among the system's unknowns.
    pub fn unknowns_of(&self, level: usize) -> Range<usize> {
        let start = self.unknowns.start + level * self.width();
        start..start + self.width()
    }

    /// The columns of the design that hold one of its terms.
    pub fn columns_of(&self, placed: &Placement) -> Range<usize> {
        self.columns.start + placed.effects.start..self.columns.start + placed.effects.end
    }
}

impl Layout {
    pub fn new(spec: &Spec, tasks: &Tasks) -> Result<Self, Error> {
        mtrl_spec::require(
            spec.fixed.iter().all(|term| term.block.width() == 1),
            "a fixed term has several columns",
        )?;
        let likelihood = &spec.response.likelihood;
        let (mut groups, team) = (groups(spec, tasks)?, tasks.team().clone());
        let is_spread = |group: &Group| !team.is_alone() && group.grouping == Some(Grouping::Task);
        groups.sort_by_key(|group| {
            std::cmp::Reverse((is_spread(group), group.n_levels * group.width()))
        });
        let (mut n_columns, mut n_unknowns) = (0, 0);
        for (g, group) in groups.iter_mut().enumerate() {
            let (width, count) =
                (group.width(), if g == 0 { 0 } else { group.n_levels * group.width() });
            (group.columns, group.unknowns) =
                (n_columns..n_columns + width, n_unknowns..n_unknowns + count);
            (n_columns, n_unknowns) = (n_columns + width, n_unknowns + count);
        }

        // Only the differences of classes' scores count, so the first class has no fixed effects.
        let scores = usize::from(likelihood.support() == Support::Classes)..likelihood.scores();
        let fixed = scores
            .flat_map(|score| (0..spec.fixed.len()).map(move |term| FixedColumn { term, score }))
            .filter(|column| spec.fixed[column.term].score.is_none_or(|own| own == column.score));
        let mut groups = groups.into_iter();
        let mut layout = Self {
            n_scores: likelihood.scores(),
            team,
            first: groups.next().unwrap_or_default(),
            rest: groups.collect(),
            fixed: fixed.collect(),
            scores: Vec::new(),
            sides: Vec::new(),
        };
        layout.keep_fixed(&Vec::from_iter(0..layout.fixed.len()));
        Ok(layout)
    }

    /// Lays the design out with only the `kept` ones of the fixed columns.
    pub fn keep_fixed(&mut self, kept: &[usize]) {
        let placements = self.groups().flat_map(|group| &group.terms);
        let random = placements.flat_map(|placed| placed.effects.clone().map(|_| placed.score));
        let sides: Vec<usize> =
            kept.iter().map(|j| self.fixed[*j].score).chain([self.n_scores - 1]).collect();
        self.scores = random.chain(sides.iter().copied()).collect();
        let start = |score: usize| sides.partition_point(|own| *own < score);
        self.sides = (0..self.n_scores).map(|score| start(score)..start(score + 1)).collect();
    }

    /// The first grouping, and then the rest.
    pub fn groups(&self) -> impl Iterator<Item = &Group> + Clone {
        std::iter::once(&self.first).chain(&self.rest)
    }

    pub fn n_random(&self) -> usize {
        self.rest.last().unwrap_or(&self.first).columns.end
    }

    pub fn n_sides(&self) -> usize {
        self.scores.len() - self.n_random()
    }

    /// The number of fixed columns that are not aliased.
    pub fn n_fixed(&self) -> usize {
        self.n_sides() - 1
    }

    pub fn n_unknowns(&self) -> usize {
        self.rest.last().map_or(0, |group| group.unknowns.end)
    }
}

/// The groupings in the order in which the terms name them, each with its columns counted from zero.
fn groups(spec: &Spec, tasks: &Tasks) -> Result<Vec<Group>, Error> {
    let mut groups: Vec<Group> = Vec::new();
    for (j, term) in spec.random.iter().enumerate() {
        let Covariance::Correlated(covariance) = &term.covariance else {
            return Err(Error::Inconsistent("a random term has no stated covariance"));
        };
        let grouping = Some(term.grouping);
        let place =
            groups.iter().position(|group| group.grouping == grouping).unwrap_or(groups.len());
        if place == groups.len() {
            let (n_levels, all_levels) = match term.grouping {
                Grouping::Category { levels, .. } => (levels, levels),
                _ => (tasks.n_tasks(), tasks.whole().n_tasks),
            };
            groups.push(Group { grouping, n_levels, all_levels, ..Group::default() });
        }
        let group = &mut groups[place];
        for score in term.score.map_or(0..spec.response.likelihood.scores(), |own| own..own + 1) {
            let effects = group.width()..group.width() + term.blocks.len();
            group.columns.end = effects.end;
            group.terms.push(Placement {
                term: j,
                score,
                rank: covariance.rank,
                process: Autoregression::of(&term.blocks),
                effects,
            });
        }
    }
    Ok(groups)
}
