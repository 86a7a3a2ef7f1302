//! Changes to the model's structure during a fit: terms and atoms that go, atoms that come, and a
//! noise level for each task.

use mtrl_linalg::{Matrix, Random, dot, invert_positive};

use crate::atoms::dense_information;
use crate::handover::{hand_back, hand_over};
use crate::mean::Mean;
use crate::pace::Stage;
use crate::prior::{Prior, Tenure, placed};
use crate::search::{Candidate, Search};
use crate::state::State;
use crate::step::Step;
use crate::{Error, Likelihood};

/// The most atoms that the evidence may ask for, and the most that one search adds.
const MOST_ATOMS: usize = 64;
const ATOMS_AT_ONCE: usize = 8;
/// The sweeps after which a new atom must have earned its place.
const PROBATION: usize = 5;
const MOST_SEARCHES: usize = 12;
/// While the variances are rough, a candidate must be this much stronger than chance.
const EARLY_STRENGTH: f64 = 1.15;
/// Slopes go if each is measured less reliably than this,
const UNRELIABLE: f64 = 0.03;
/// and all together would lower the squared error by less than this share of the noise.
const NEGLIGIBLE: f64 = 3e-4;
/// The log Bayes factors that keep the task means, and a column that may be only rounding.
const TASK_MEANS_EVIDENCE: f64 = 2.0;
const FAINT_EVIDENCE: f64 = 4.0;
/// The first fit of the tasks' noise is blurred by residuals that had a common one, and a few more
/// mend that. Going on would feed on itself: a task that seems quiet is fitted ever more closely.
const NOISE_REFITS: usize = 3;

/// What is still to be decided about the structure.
pub(crate) struct Selection {
    random: Random,
    searches: usize,
    /// The rank before the last search, if that found any atoms.
    rank_before: Option<usize>,
    /// The sweep of the last search.
    grown_at: usize,
    is_rank_open: bool,
    is_noise_open: bool,
    /// The terms are judged only in a fit that has settled.
    are_terms_open: bool,
    keeps_slopes: bool,
    noise_trial: Option<NoiseTrial>,
}

/// The tasks' own noise on trial, and the model with a common one to go back to.
struct NoiseTrial {
    /// How many more times their distribution will be fitted.
    refits: usize,
    squared_error: f64,
    prior: Prior,
    likelihood: Likelihood,
}

impl Selection {
    pub fn new(state: &State<'_>) -> Self {
        let (settings, dictionary) = (state.settings, &state.prior.dictionary);
        let has_directions = dictionary.columns.len() > 1 || !dictionary.embeddings.is_empty();
        Self {
            random: Random::new(settings.seed, &[]),
            searches: 0,
            rank_before: None,
            grown_at: 0,
            keeps_slopes: false,
            are_terms_open: true,
            noise_trial: None,
            is_rank_open: settings.rank.map_or(has_directions, |rank| rank > dictionary.rank()),
            is_noise_open: settings.task_traits && state.likelihood.noise().is_some(),
        }
    }

    /// For a fit that will get more terms. It leaves the slopes and the tasks' noise to a later
    /// selection.
    pub fn provisional(state: &State<'_>) -> Self {
        Self { is_noise_open: false, are_terms_open: false, keeps_slopes: true, ..Self::new(state) }
    }

    /// The same, with no search for atoms.
    pub fn without_atoms(state: &State<'_>) -> Self {
        Self { is_rank_open: false, ..Self::provisional(state) }
    }

    /// Makes the changes that are due at this `stage`, just after `step` was taken. Returns whether
    /// there were any.
    pub fn revise(
        &mut self,
        state: &mut State<'_>,
        step: &Step,
        stage: Stage,
    ) -> Result<bool, Error> {
        if stage == Stage::Early {
            return Ok(false);
        }
        if let Some(trial) = self.noise_trial.take() {
            return Ok(self.try_noise(state, trial));
        }
        let unsupported = Unsupported::find(state, stage)?;
        let dropped_atoms = drop_atoms(
            state,
            step,
            stage == Stage::Settled || state.sweeps == self.grown_at + PROBATION,
        );
        let grew = !dropped_atoms && self.add_atoms(state, stage)?;
        // A slope may be faint only because an atom that comes or goes has its variance.
        let can_judge_slopes = stage == Stage::Settled && !(dropped_atoms || grew);
        let dropped_slopes = can_judge_slopes
            && !self.keeps_slopes
            && drop_slopes(&mut state.prior, step, state.sample.n_rows());
        let dropped_terms = unsupported.remove(&mut state.prior) || dropped_slopes;
        self.are_terms_open &= !can_judge_slopes;
        let changed = dropped_atoms || grew || dropped_terms;
        Ok(changed || (stage == Stage::Settled && !self.is_rank_open && self.free_noise(state)))
    }

    /// Whether nothing is left to decide.
    pub fn is_final(&self) -> bool {
        !(self.is_rank_open || self.is_noise_open || self.are_terms_open)
            && self.noise_trial.is_none()
    }

    /// Searches for atoms: first as soon as the variances are rough, and then whenever the fit has
    /// settled, until a search adds none that stays.
    fn add_atoms(&mut self, state: &mut State<'_>, stage: Stage) -> Result<bool, Error> {
        if !self.is_rank_open || (self.searches > 0 && stage < Stage::Settled) {
            return Ok(false);
        }
        let State { sample, prior, index, sites, posteriors, settings, .. } = &*state;
        let rank = prior.dictionary.rank();
        let search = Search { sample, prior, index, sites, posteriors };
        if let Some(wanted) = settings.rank {
            let candidates = search.candidates(wanted, &mut self.random)?;
            grow(state, &candidates, wanted);
            self.is_rank_open = false;
            return Ok(true);
        }
        // T tasks vary around their mean in at most T − 1 directions.
        let most =
            MOST_ATOMS.min(sample.n_tasks() - 1).min(prior.dictionary.width().saturating_sub(1));
        let in_vain = self.rank_before.is_some_and(|before| rank <= before);
        let mut candidates = Vec::new();
        if rank < most && !in_vain && self.searches < MOST_SEARCHES {
            candidates = search.candidates(ATOMS_AT_ONCE.min(most - rank), &mut self.random)?;
            let least = if stage == Stage::Settled { 1.0 } else { EARLY_STRENGTH };
            candidates.retain(|candidate| candidate.strength > least);
        }
        (self.searches, self.grown_at) = (self.searches + 1, state.sweeps);
        self.rank_before = (!candidates.is_empty()).then_some(rank);
        self.is_rank_open = !candidates.is_empty() || stage < Stage::Settled;
        if !candidates.is_empty() {
            grow(state, &candidates, candidates.len());
        }
        Ok(!candidates.is_empty())
    }

    /// Carries the trial on and, at its end, goes back unless rows are better predicted. Returns
    /// whether it went back.
    fn try_noise(&mut self, state: &mut State<'_>, trial: NoiseTrial) -> bool {
        if trial.refits > 0 {
            state.noise_prior = state.fit_noise_prior().map(|found| found.0).or(state.noise_prior);
            self.noise_trial = Some(NoiseTrial { refits: trial.refits - 1, ..trial });
            return false;
        }
        let has_failed = state.squared_error() >= trial.squared_error;
        if has_failed {
            (state.prior, state.likelihood, state.noise_prior) =
                (trial.prior, trial.likelihood, None);
        }
        has_failed
    }

    /// Lets each task have its own noise, if they clearly differ.
    fn free_noise(&mut self, state: &mut State<'_>) -> bool {
        if std::mem::take(&mut self.is_noise_open) {
            state.noise_prior =
                state.fit_noise_prior().filter(|found| found.1).map(|found| found.0);
            self.noise_trial = state.noise_prior.map(|_| NoiseTrial {
                refits: NOISE_REFITS,
                squared_error: state.squared_error(),
                prior: state.prior.clone(),
                likelihood: state.likelihood.clone(),
            });
            return state.noise_prior.is_some();
        }
        false
    }
}

/// Adds `count` atoms, which start from the `candidates`.
fn grow(state: &mut State<'_>, candidates: &[Candidate], count: usize) {
    let State { prior, posteriors, .. } = state;
    let (rank, width) = (prior.dictionary.rank(), prior.dictionary.columns.len());
    let information = dense_information(prior, posteriors, &vec![1.0; width]);
    prior.dictionary.grow(candidates, count);
    hand_over(prior, rank, &information);
}

/// Drops the atoms that have faded or, if they are to be judged, that the evidence is against.
fn drop_atoms(state: &mut State<'_>, step: &Step, is_judged: bool) -> bool {
    let Some(update) = step.atoms.as_ref().filter(|_| state.settings.rank.is_none()) else {
        return false;
    };
    let stays = |k: &usize| {
        let merit = update.merits[*k];
        merit.reliability > 0.3 * UNRELIABLE && (!is_judged || merit.net_gain > 0.0)
    };
    let (kept, dropped): (Vec<usize>, Vec<usize>) = (0..update.merits.len()).partition(stays);
    if dropped.is_empty() {
        return false;
    }
    let mixture = |rows: &[usize]| {
        Matrix::from_fn(rows.len(), update.merits.len(), |k, j| update.basis[(rows[k], j)])
    };
    let dropped = mixture(&dropped).times(state.prior.dictionary.atoms.view());
    hand_back(&mut state.prior, &dropped);
    state.prior.dictionary.mix(&mixture(&kept));
    true
}

/// Drops the heads' terms that are too small to matter, and are not growing.
pub(crate) fn drop_slopes(prior: &mut Prior, step: &Step, n_rows: usize) -> bool {
    let terms = &step.variances[step.variances.len() - prior.heads.len()..];
    let mut losses: Vec<(f64, usize)> = Vec::new();
    for (j, (unknown, log_ratio)) in terms.iter().enumerate() {
        let (evidence, ratio) = (unknown.evidence, log_ratio.exp());
        let is_faint = ratio * evidence.own_curvature <= UNRELIABLE * evidence.expected;
        if unknown.hyperprior.tenure == Tenure::WhileUseful && is_faint && *log_ratio < 0.05 {
            losses.push((ratio * ratio * evidence.own_curvature, j));
        }
    }
    losses.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut budget, mut stays) = (NEGLIGIBLE * n_rows as f64, vec![true; terms.len()]);
    for (loss, j) in losses {
        budget -= loss;
        stays[j] = budget < 0.0;
    }
    let mut verdicts = stays.iter();
    prior.heads.retain(|_| verdicts.next() == Some(&true));
    stays.contains(&false)
}

/// The terms of the mean that need evidence and lack it.
struct Unsupported {
    /// Their places in `Prior::mean`.
    terms: Vec<usize>,
    task_means: bool,
}

impl Unsupported {
    fn find(state: &State<'_>, stage: Stage) -> Result<Self, Error> {
        // Before the fit has settled, only what has clearly failed is judged.
        let share = if stage == Stage::Settled { 1.0 } else { 0.1 };
        let prior = &state.prior;
        let evidence = |columns: std::ops::Range<usize>| {
            let each =
                state.posteriors.iter().map(|own| log_bayes_factor(&own.mean, columns.clone()));
            each.sum::<Result<f64, Error>>()
        };
        let mut terms = Vec::new();
        for (j, (term, columns)) in placed(&prior.mean).enumerate() {
            if term.hyperprior.tenure == Tenure::OnEvidence
                && stage == Stage::Settled
                && evidence(columns)? < FAINT_EVIDENCE
            {
                terms.push(j);
            }
        }
        let columns = prior.task_mean_columns();
        let task_means = !columns.is_empty() && evidence(columns)? < share * TASK_MEANS_EVIDENCE;
        Ok(Self { terms, task_means })
    }

    fn remove(&self, prior: &mut Prior) -> bool {
        self.terms.iter().rev().for_each(|j| drop(prior.mean.remove(*j)));
        if self.task_means {
            prior.task_means.clear();
        }
        self.task_means || !self.terms.is_empty()
    }
}

/// The log Bayes factor of some dense `columns` against none: by Savage and Dickey's ratio, their
/// prior density at zero over their posterior density there.
fn log_bayes_factor(mean: &Mean, columns: std::ops::Range<usize>) -> Result<f64, Error> {
    let (deviations, first) = (&mean.deviations, columns.start);
    let root = Matrix::from_fn(columns.len(), mean.dense.len(), |j, k| {
        mean.root[(first + j, k)] / deviations[first + j]
    });
    let mut precision = root.times(root.t());
    precision.add_diagonal(1e-14);
    let log_determinant = invert_positive(&mut precision)?;
    let whitened: Vec<f64> = columns.map(|j| mean.dense[j] / deviations[j]).collect();
    let distance: f64 =
        precision.rows().iter().zip(&whitened).map(|(row, x)| x * dot(row, &whitened)).sum();
    Ok(0.5 * (distance + log_determinant))
}
