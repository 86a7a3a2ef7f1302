//! The movement that is common to all tasks: a series of its own, on which each task has a loading.

use mtrl_family::Normal;

use crate::evidence::{LONGEST, Sample};
use crate::learn::learn;
use crate::population::{Population, Row, State};
use crate::process::Process;
use crate::series::Series;

/// A task's distance from the common series moves this share of the way to that of its latest row.
const FOLLOWING: f64 = 0.3;
/// A time's value is its rows' own once there are this share of the usual number. With fewer it is nearer its forecast, and the
/// series does not end on it, since the other rows may still come.
const QUORUM: f64 = 0.5;
/// Fewer rows cannot tell a common movement from one task's.
const FEWEST_VOTES: usize = 3;
/// No vote weighs more than this many times the median one.
const HEAVIEST: f64 = 10.0;
/// A vote is wild beyond this many median deviations, which is about five standard ones.
const WILD: f64 = 7.5;
/// The series has little noise, so a season of up to this many steps, such as the weeks of a year, has all its harmonics.
const SHARP_SEASON: f64 = 60.0;
/// The deviation of its parameters' prior, which lies around those of the tasks.
const DEVIATION: f64 = 2.0;

/// The common series.
#[derive(Debug, Clone, PartialEq)]
pub struct Common {
    /// Its times, ascending,
    pub positions: Vec<f64>,
    /// and its value at each.
    pub values: Vec<f64>,
    /// The usual number of rows at one time.
    pub turnout: f64,
    /// What it follows, as a population of one.
    pub population: Population,
    /// Its state after its last time.
    pub state: State,
}

/// One row's say in the common series.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Vote {
    pub position: f64,
    pub task: usize,
    /// Its transformed target, less the shared effects of its columns.
    pub value: f64,
    pub weight: f64,
}

/// How far the `votes` of one time lie from their tasks' `distances`, on average; and their number. A wild one counts as no more
/// than a large one, since it would otherwise move the forecasts of all.
fn tally(votes: &[Vote], distances: &[Option<f64>]) -> Option<(f64, f64)> {
    let mut known = Vec::from_iter(
        votes.iter().filter_map(|vote| Some((vote.weight, vote.value - distances[vote.task]?))),
    );
    let centre = median(known.iter().map(|own| own.1)).filter(|_| known.len() >= FEWEST_VOTES)?;
    let most = HEAVIEST * median(known.iter().map(|own| own.0))?;
    known.iter_mut().for_each(|own| own.0 = own.0.min(most));
    let reach =
        WILD * median(known.iter().map(|(weight, value)| weight.sqrt() * (value - centre).abs()))?;
    let total: f64 = known.iter().map(|own| own.0).sum();
    let pull: f64 = known
        .iter()
        .map(|(weight, value)| {
            weight.sqrt() * (weight.sqrt() * (value - centre)).max(-reach).min(reach)
        })
        .sum();
    Some((centre + pull / total, known.len() as f64))
}

fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values = Vec::from_iter(values);
    let middle = values.len() / 2;
    (!values.is_empty()).then(|| *values.select_nth_unstable_by(middle, f64::total_cmp).1)
}

fn follow(votes: &[Vote], value: f64, distances: &mut [Option<f64>]) {
    for vote in votes {
        let (own, latest) = (&mut distances[vote.task], vote.value - value);
        *own = Some(own.map_or(latest, |own| own + FOLLOWING * (latest - own)));
    }
}

fn row(position: f64, value: f64) -> Row<'static> {
    Row { position, value, weight: 1.0, columns: &[] }
}

impl Common {
    /// Learns from `votes` in the order of time, which come from this many tasks. It has had none of their rows yet, so their
    /// path comes beside it.
    pub(crate) fn learn(votes: &[Vote], n_tasks: usize, usual: &Process) -> (Self, Series) {
        let (mut distances, mut points, mut counts) =
            (vec![None; n_tasks], Vec::<(f64, f64)>::new(), Vec::new());
        for at_once in votes.chunk_by(|a, b| a.position == b.position) {
            let (value, count) =
                tally(at_once, &distances).unwrap_or((points.last().map_or(0.0, |own| own.1), 0.0));
            follow(at_once, value, &mut distances);
            points.push((at_once[0].position, value));
            counts.extend((count > 0.0).then_some(count));
        }
        let (path, mut usual) = (Series::new(points), usual.clone());
        for season in usual.seasons.iter_mut().filter(|own| own.period <= SHARP_SEASON) {
            season.harmonics = (0.5 * season.period) as usize;
        }
        let population =
            learn(&Sample::new(vec![(&path.tail(LONGEST), 1.0)]), &usual, DEVIATION, &[]).0;
        let turnout = median(counts.into_iter()).unwrap_or(1.0);
        (
            Self {
                positions: Vec::new(),
                values: Vec::new(),
                turnout,
                population,
                state: State::default(),
            },
            path,
        )
    }

    /// Whether one that was read from a file is in range.
    pub(crate) fn is_sound(&self) -> bool {
        self.population.is_sound()
            && self.population.effects.is_empty()
            && self.state.is_sound(self.population.size())
            && (self.positions.len() == self.values.len() && !self.values.is_empty())
            && self.positions.is_sorted_by(|a, b| a < b)
            && self.positions.iter().chain(&self.values).all(|own| own.is_finite())
            && (self.turnout > 0.0 && self.turnout.is_finite())
    }

    /// Takes in `votes` in the order of time. `distances` has each task's from the series, once it has had a row.
    pub(crate) fn extend(&mut self, votes: &[Vote], distances: &mut [Option<f64>]) {
        let (mut filter, times) = (
            self.population.filter(),
            Vec::from_iter(votes.chunk_by(|a, b| a.position == b.position)),
        );
        let quorate = times
            .iter()
            .rposition(|own| own.len() as f64 >= QUORUM * self.turnout)
            .map_or(0, |last| last + 1);
        for at_once in times.iter().take(quorate.max(usize::from(self.positions.is_empty()))) {
            let position = at_once[0].position;
            let value = match self.positions.last() {
                Some(last) if position <= *last => self.known(position),
                Some(_) => {
                    let expected = filter.forecast(&self.state, 1.0, row(position, 0.0)).mean;
                    let (found, count) = tally(at_once, distances).unwrap_or((expected, 0.0));
                    let value =
                        expected + (count / (QUORUM * self.turnout)).min(1.0) * (found - expected);
                    filter.advance(&mut self.state, row(position, value), 1.0);
                    value
                }
                None => {
                    self.state = filter.start(row(position, 0.0));
                    0.0
                }
            };
            if self.positions.last().is_none_or(|last| position > *last) {
                self.positions.push(position);
                self.values.push(value);
            }
            follow(at_once, value, distances);
        }
    }

    /// Its value at a time up to its last, which is on a line between its own times.
    fn known(&self, position: f64) -> f64 {
        let after = self.positions.partition_point(|own| *own < position);
        let Some(before) = after.checked_sub(1) else { return self.values[0] };
        let share =
            (position - self.positions[before]) / (self.positions[after] - self.positions[before]);
        self.values[before] + share * (self.values[after] - self.values[before])
    }

    /// The belief about it at any time.
    pub(crate) fn at(&self, position: f64) -> Normal {
        match self.positions.last() {
            Some(last) if position <= *last => Normal { mean: self.known(position), variance: 0.0 },
            Some(_) => self.population.filter().forecast(&self.state, 1.0, row(position, 0.0)),
            None => Normal::default(),
        }
    }
}
