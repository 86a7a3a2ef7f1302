//! Atoms come while the residuals vary more in some direction than chance allows, and go unless they gain
//! more than Akaike's penalty.

use mtrl_linalg::Random;
use mtrl_mixed::{AtomMerit, Direction, Error, Fitter, Stage};
use mtrl_spec::Spec;

use super::rule::{Moment, Rule};
use crate::options::Options;

/// The most atoms that the evidence may ask for, and the most that one search adds.
const MOST_ATOMS: usize = 64;
const ATOMS_AT_ONCE: usize = 8;
const MOST_SEARCHES: usize = 12;
/// The sweeps after which a new atom must have earned its place.
const PROBATION: usize = 5;
/// An atom whose codes are measured less reliably than this has faded.
const FADED: f64 = 0.009;
/// An eigenvalue must exceed chance's by this many of the Tracy–Widom law's units,
const MARGIN: f64 = std::f64::consts::SQRT_2;
/// and by this share, since a direction that is barely visible is also barely known.
const LEAST_MARGIN: f64 = 0.05;
/// It must also promise this much log likelihood a row, so that a huge table gets no atoms that do not matter.
const LEAST_GAIN: f64 = 1e-4;
/// While the variances are rough, it must be this many times as large as all that.
const EARLY_STRENGTH: f64 = 1.15;

pub(crate) struct Rank {
    random: Random,
    searches: usize,
    /// The rank before the last search, if that found any atoms.
    rank_before: Option<usize>,
    /// The sweep of the last search.
    searched_at: usize,
    is_searching: bool,
}

impl Rank {
    pub fn new(spec: &Spec, options: &Options) -> Self {
        let is_searching = options.rank.map_or(atom_width(spec) > 1, |rank| rank > spec.rank());
        Self {
            random: Random::new(options.seed, &[]),
            searches: 0,
            rank_before: None,
            searched_at: 0,
            is_searching,
        }
    }

    /// The rule that adds no atoms.
    pub fn without_search(self) -> Self {
        Self { is_searching: false, ..self }
    }

    /// Drops the atoms that have faded or, once they can be judged, that the evidence is against.
    fn drop_atoms(&self, fitter: &mut Fitter<'_>, moment: &Moment<'_>) -> bool {
        let is_judged =
            moment.stage == Stage::Settled || fitter.sweeps() == self.searched_at + PROBATION;
        let stays =
            |merit: &AtomMerit| merit.reliability > FADED && (!is_judged || merit.net_gain > 0.0);
        let kept: Vec<bool> = moment.step.atom_merits().iter().map(stays).collect();
        let drops = moment.options.rank.is_none() && kept.contains(&false);
        if drops {
            fitter.keep_atoms(moment.step, &kept);
        }
        drops
    }

    /// Searches for atoms: first as soon as the variances are rough, and then whenever the fit has
    /// settled, until a search adds none that stays.
    fn add_atoms(&mut self, fitter: &mut Fitter<'_>, moment: &Moment<'_>) -> Result<bool, Error> {
        let (rank, is_settled) = (fitter.spec.rank(), moment.stage == Stage::Settled);
        if !self.is_searching || (self.searches > 0 && !is_settled) {
            return Ok(false);
        }
        if let Some(wanted) = moment.options.rank {
            let found = self.strongest(fitter, wanted - rank, 0.0)?;
            fitter.add_atoms(found.iter().map(|direction| &direction.atom[..]), wanted - rank);
            self.is_searching = false;
            return Ok(true);
        }
        // T tasks vary around their mean in at most T − 1 directions.
        let most = MOST_ATOMS
            .min(fitter.whole().n_tasks - 1)
            .min(atom_width(&fitter.spec).saturating_sub(1));
        let was_in_vain = self.rank_before.is_some_and(|before| rank <= before);
        let mut found = Vec::new();
        if rank < most && !was_in_vain && self.searches < MOST_SEARCHES {
            let least = if is_settled { 1.0 } else { EARLY_STRENGTH };
            found = self.strongest(fitter, ATOMS_AT_ONCE.min(most - rank), least)?;
        }
        let grows = !found.is_empty();
        (self.searches, self.searched_at) = (self.searches + 1, fitter.sweeps());
        (self.rank_before, self.is_searching) = (grows.then_some(rank), grows || !is_settled);
        if grows {
            fitter.add_atoms(found.iter().map(|direction| &direction.atom[..]), found.len());
        }
        Ok(grows)
    }

    /// Up to `count` directions with at least the `least` [`strength`], the strongest first.
    fn strongest(
        &mut self,
        fitter: &Fitter<'_>,
        count: usize,
        least: f64,
    ) -> Result<Vec<Direction>, Error> {
        let strength = |direction: &Direction| strength(direction, fitter.whole().n_rows);
        let mut directions = fitter.atom_directions(count, &mut self.random)?;
        directions.retain(|direction| strength(direction) >= least);
        directions.sort_by(|a, b| strength(b).total_cmp(&strength(a)));
        directions.truncate(count);
        Ok(directions)
    }
}

impl Rule for Rank {
    fn apply(&mut self, fitter: &mut Fitter<'_>, moment: &Moment<'_>) -> Result<bool, Error> {
        Ok(self.drop_atoms(fitter, moment) || self.add_atoms(fitter, moment)?)
    }

    fn is_decided(&self) -> bool {
        !self.is_searching
    }
}

/// The number of entries in an atom.
fn atom_width(spec: &Spec) -> usize {
    spec.dictionary().map_or(0, |(_, factor)| factor.atoms.n_columns())
}

/// A direction's eigenvalue over the least that is clearly more than chance, and that matters.
fn strength(direction: &Direction, n_rows: usize) -> f64 {
    // An eigenvalue of 1 + e promises about e²/4 of log likelihood a task.
    let material = 1.0 + (4.0 * LEAST_GAIN * n_rows as f64 / direction.n_vectors as f64).sqrt();
    let beyond_chance =
        direction.chance * (1.0 + (MARGIN * direction.chance_spread).max(LEAST_MARGIN));
    direction.eigenvalue / beyond_chance.max(material)
}
