//! Predictions for single rows, with their uncertainty.

use mtrl_data::Tasks;
use mtrl_family::{Normal, Predictive, Support};
use mtrl_linalg::{Rows, dot};
use mtrl_spec::{BLANK, Block, Features, NoiseRole, is_unseen};

use super::fitted::{Model, SharedMean, Spread};
use super::newcomer::{Doubt, Newcomer};
use super::store::Stored;
use super::variance::{MeanVariance, Reduction};

/// Predicts row after row. It is quickest when the rows of a task come together.
///
/// A row must have [`Model::n_inputs`] cells.
#[derive(Debug)]
pub struct Predictor<'a> {
    model: &'a Model,
    features: Features,
    mean_variance: MeanVariance,
    /// The task whose posterior covariances are in `reductions`.
    cached: Option<usize>,
    reductions: Vec<Reduction>,
    scores: Vec<Normal>,
    /// The last row's scores by the model of unseen tasks, if that predicted it.
    marginal: Vec<f64>,
    /// The slopes of the last row's score in its task's head.
    slopes: Vec<f64>,
    expectations: Vec<f64>,
    score_freedom: f64,
    /// The variance of what the curves' random walks would do on the way to the last row.
    extrapolation_variance: f64,
    /// The last row's task, and its exposure or trials.
    task: Option<Stored<'a>>,
    size: f64,
}

impl Model {
    /// Starts predicting.
    pub fn predictor(&self) -> Predictor<'_> {
        Predictor {
            model: self,
            features: Features::new(&self.design),
            mean_variance: MeanVariance::new(self),
            cached: None,
            reductions: vec![Reduction::default(); self.shared.means.len()],
            scores: vec![Normal::default(); self.shared.means.len()],
            marginal: Vec::new(),
            slopes: Vec::new(),
            expectations: Vec::new(),
            score_freedom: f64::INFINITY,
            extrapolation_variance: 0.0,
            task: None,
            size: 1.0,
        }
    }

    /// The weighted sum of the losses of `tasks`, each under this model's task of the same number.
    pub fn loss(&self, tasks: &Tasks) -> f64 {
        tasks.team().sum(self.losses(tasks).iter().sum())
    }

    /// The same task by task.
    pub fn losses(&self, tasks: &Tasks) -> Vec<f64> {
        let (mut predictor, mut sums) = (self.predictor(), vec![0.0; tasks.n_tasks()]);
        for (t, task) in tasks.iter().enumerate() {
            for (inputs, row) in task.inputs.iter().zip(self.spec().response.observations(task)) {
                predictor.forecast(Some(t), inputs);
                sums[t] += row.weight * self.likelihood().loss(predictor.expectations(), row);
            }
        }
        sums
    }
}

impl<'a> Predictor<'a> {
    /// Moves to `row` of `task`, and gives the posterior means of its scores. Their variances may be
    /// left at zero, which is all that the mean of a number needs.
    pub fn locate(&mut self, task: Option<usize>, row: &[f64]) -> &[Normal] {
        if self.newcomer_for(task).is_some() {
            return self.forecast(task, row);
        }
        self.load(task, row, None);
        &self.scores
    }

    /// Moves to `row` of `task`, and gives the posteriors of its scores.
    pub fn forecast(&mut self, task: Option<usize>, row: &[f64]) -> &[Normal] {
        self.load(task, row, None);
        self.add_variances(task, row);
        match (self.newcomer_for(task), self.task) {
            (None, _) => {}
            (Some(newcomer), None) => {
                self.marginal = newcomer.scores(row, self.scores.iter().map(|own| own.mean));
                self.assume(&self.marginal.clone(), newcomer.doubt);
            }
            (Some(newcomer), Some(_)) => self.hand_over(newcomer, row),
        }
        &self.scores
    }

    /// The same for a task that was never seen, by the shared mean alone, if the row's `derived` cells are known.
    pub fn forecast_shared(&mut self, row: &[f64], derived: &[f64]) -> &[Normal] {
        self.load(None, row, Some(derived));
        self.add_variances(None, row);
        &self.scores
    }

    /// The means alone of [`Predictor::forecast_shared`].
    pub fn locate_shared(&mut self, row: &[f64], derived: &[f64]) -> &[Normal] {
        self.load(None, row, Some(derived));
        &self.scores
    }

    /// The first score of a `row` by the shared mean alone, and what a head multiplies in it.
    pub fn split(&mut self, row: &[f64]) -> (f64, &[f64]) {
        self.load(None, row, None);
        (self.scores[0].mean, self.features.heads.values())
    }

    /// Makes the last row's beliefs those of a newcomer with these `marginal` scores and this `doubt`.
    pub fn assume(&mut self, marginal: &[f64], doubt: Doubt) {
        for (score, marginal) in self.scores.iter_mut().zip(marginal) {
            score.variance *= doubt.variance_share;
            score.mean =
                marginal / self.model.likelihood().attenuation(score.variance) + doubt.shift;
        }
    }

    fn newcomer_for(&self, task: Option<usize>) -> Option<&'a Newcomer> {
        let is_young = |own: &Newcomer| {
            self.model.related_to(task).is_none()
                && own.hand_over.is_some_and(|own| task >= Some(own.first_task))
        };
        self.model
            .shared
            .newcomer
            .as_ref()
            .filter(|own| self.model.stored(task).is_none() || is_young(own))
    }

    /// Moves the last row's scores towards those that its head would give if its prior had been the `newcomer`'s. They go
    /// half way, since that prior is the whole task's, and this one row only hints at it.
    fn hand_over(&mut self, newcomer: &Newcomer, row: &[f64]) {
        let model @ Model { shared, .. } = self.model;
        self.features.set_task_means(0..1, &shared.population_means);
        let (dense, z) = (self.features.dense.values(), self.features.heads.values());
        let starts: Vec<f64> =
            shared.means.iter().map(|mean| model.mean_score(mean, dense, row)).collect();
        let (between, share) =
            (dot(z, z).max(1e-300), newcomer.hand_over.map_or(1.0, |own| own.unexplained));
        for (k, marginal) in newcomer.scores(row, starts.iter().copied()).into_iter().enumerate() {
            let open = self.reductions[k].variance(z) / between;
            let prior = model.conditional_mean(marginal, share * between) - starts[k];
            let own = self.scores[k].mean - starts[k] - model.own_levels(self.task, k, row).mean;
            let anew = (share * own + open * prior) / (share * (1.0 - open) + open).max(1e-300);
            self.scores[k].mean += 0.5 * (anew - own);
        }
    }

    /// Sets the means of the scores.
    fn load(&mut self, task: Option<usize>, row: &[f64], derived: Option<&[f64]>) {
        let model @ Model { shared, design, .. } = self.model;
        (self.task, self.size) = (self.model.stored(task), shared.spec.response.size(row));
        self.marginal.clear();
        let (rows, fills) =
            (Rows::new(row, 1, design.inputs.count), self.task.map_or(&[][..], |own| own.fills));
        match derived {
            Some(cells) => self.features.load_derived(design, rows, cells, fills),
            None => self.features.load(design, rows, fills),
        }
        let task_means = self.task.map_or(&shared.population_means[..], |own| own.means);
        self.features.set_task_means(0..1, task_means);
        for (k, (score, mean)) in self.scores.iter_mut().zip(&shared.means).enumerate() {
            let own = self.task.map_or(0.0, |own| {
                dot(own.head(k), self.features.heads.values())
                    + model.own_levels(self.task, k, row).mean
            });
            let mean = model.mean_score(mean, self.features.dense.values(), row) + own;
            *score = Normal { mean, variance: 0.0 };
        }
    }

    fn add_variances(&mut self, task: Option<usize>, row: &[f64]) {
        let model @ Model { shared, .. } = self.model;
        self.factorise(task);
        let unseen = model.unseen_levels(row);
        let terms = model.design.row_blocks().chain(&model.design.heads);
        self.extrapolation_variance =
            terms.map(|term| term.variance.value * term.block.overshoot(row)).sum();
        for (k, mean) in shared.means.iter().enumerate() {
            let (dense, z) = (self.features.dense.values(), self.features.heads.values());
            let of_mean = self.mean_variance.of(mean, dense) + model.sparse_variance(mean, row);
            let of_levels =
                (unseen.variance + model.own_levels(self.task, k, row).variance).max(0.0);
            let uncertainty = &model.design.dictionary.factor.uncertainty;
            let (own, own_freedom) = match self.task {
                Some(task) => {
                    let reliance = f64::from(task.reliances[k]);
                    let codes = &task.head(k)[z.len() - uncertainty.len()..];
                    let of_atoms: f64 = uncertainty.iter().zip(codes).map(|(u, c)| u * c * c).sum();
                    // A head makes up for its own levels' errors, which does not help on a new level.
                    let confounded = (1.0 - reliance)
                        * self.mean_variance.typical_levels(k, &model.design, row)
                        * (of_levels / unseen.variance).min(1.0);
                    self.slopes.clear();
                    self.slopes.extend(z);
                    model.add_level_slopes(self.task, k, row, &mut self.slopes);
                    (
                        self.reductions[k].variance(&self.slopes)
                            + reliance * of_mean
                            + of_atoms
                            + confounded,
                        shared.noise_freedom,
                    )
                }
                None => {
                    let between =
                        dot(z, z) + mean.task_means_variance + uncertainty.iter().sum::<f64>();
                    (between + of_mean, shared.task_freedom)
                }
            };

            let variance = own + of_levels;
            self.scores[k].variance = variance;
            let doubt = (own / variance).powi(2) / own_freedom
                + (of_levels / variance).powi(2) / unseen.freedom;
            self.score_freedom = if variance > 0.0 { doubt.recip() } else { f64::INFINITY };
        }
    }

    /// The last row's exposure or trials, which is one if it has none.
    pub fn size(&self) -> f64 {
        self.size
    }

    /// The mean of the last row's target or, for classes, the probability of each. With two classes
    /// it is that of the class 1 alone.
    pub fn expectations(&mut self) -> &[f64] {
        let mut expectations = std::mem::take(&mut self.expectations);
        expectations.clear();
        self.write_expectations(&mut expectations);
        self.expectations = expectations;
        &self.expectations
    }

    fn write_expectations(&self, out: &mut Vec<f64>) {
        let Model { shared, design, .. } = self.model;
        if let Some(newcomer) = shared.newcomer.as_ref().filter(|_| !self.marginal.is_empty()) {
            let scores = Vec::from_iter(
                self.marginal.iter().map(|own| Normal { mean: *own, variance: 0.0 }),
            );
            return newcomer.likelihood.expectations(&scores, self.size, out);
        }
        let calibrated = shared.calibration.map(|own| [own.score(self.scores[0], design.centre)]);
        self.model.likelihood().expectations(
            calibrated.as_ref().map_or(&self.scores, |own| own),
            self.size,
            out,
        );
    }

    /// An interval that holds the last row's target with probability `level`, unless targets are
    /// classes. A row with no `weight` has the mean training weight.
    pub fn interval(&self, level: f64, weight: Option<f64>) -> Option<[f64; 2]> {
        Some(
            self.model
                .likelihood()
                .interval(&self.predictive(weight), level)?
                .map(|end| self.calibrated(end)),
        )
    }

    /// The same for the value that the target stays at or below with this `probability`.
    pub fn quantile(&self, probability: f64, weight: Option<f64>) -> Option<f64> {
        Some(
            self.calibrated(
                self.model.likelihood().quantile(&self.predictive(weight), probability)?,
            ),
        )
    }

    fn predictive(&self, weight: Option<f64>) -> Predictive {
        let model @ Model { shared, .. } = self.model;
        let mut predictive = Predictive {
            score: self.scores[0],
            weight: weight.map_or(1.0, |weight| weight / shared.spec.response.unit_weight),
            size: self.size,
            score_freedom: self.score_freedom,
            noise_freedom: shared.noise_freedom,
        };
        predictive.score.variance += self.extrapolation_variance;
        let revised = model.related_to(self.cached).filter(|_| self.task.is_some());
        predictive.weight *= revised.map_or(1.0, |own| own.relations.prior.precision);
        // Under the normal prior, a task whose head is unusual looks like one whose noise is.
        let task_noise = shared
            .spec
            .response
            .task_noise
            .filter(|own| revised.is_none() || own.role == NoiseRole::Noise);
        if let Some((prior, noise)) = task_noise.zip(model.likelihood().gaussian_variance()) {
            let residuals = self.task.and_then(|task| task.residuals).unwrap_or_default();
            let factor = residuals.variance(prior) / noise;
            predictive.weight /= factor;
            predictive.score.variance *= match prior.role {
                NoiseRole::Intervals => factor,
                NoiseRole::Noise => residuals.variance(prior) / residuals.weighing_variance(prior),
            };
            predictive.noise_freedom = prior.freedom + residuals.freedom;
            if self.task.is_some() || prior.role == NoiseRole::Intervals {
                // The score's variance rests on the same residuals, so the two are uncertain as one.
                let of_score = std::mem::take(&mut predictive.score.variance);
                predictive.weight = noise / (noise / predictive.weight + of_score);
                predictive.noise_freedom = predictive.noise_freedom.min(self.score_freedom);
            }
        }
        predictive
    }

    /// A quantile of the last row, as far from its mean as the training rows called for.
    fn calibrated(&self, quantile: f64) -> f64 {
        let Some(calibration) = self.model.shared.calibration.filter(|own| own.spread != 1.0)
        else {
            return quantile;
        };
        let mut mean = Vec::new();
        self.write_expectations(&mut mean);
        match self.model.likelihood().support() {
            Support::Successes => calibration.count(quantile, mean[0] * self.size, self.size),
            _ => calibration.count(quantile, mean[0], f64::MAX),
        }
    }

    /// Makes the posterior covariances of `task` ready, if it has any.
    pub(crate) fn factorise(&mut self, task: Option<usize>) -> &[Reduction] {
        if let Some(own) = self.model.stored(task).filter(|_| self.cached != task) {
            let width = self.model.design.head_width();
            self.reductions
                .iter_mut()
                .enumerate()
                .for_each(|(k, reduction)| reduction.set(own.root(k), width));
            let revised =
                self.model.related_to(task).zip(self.model.normal_posterior(task).or(Some(own)));
            let covariance = revised.and_then(|(related, own)| {
                related.relations.covariance(&self.model.factor(own).ok()?).ok()
            });
            for (k, reduction) in self.reductions.iter_mut().enumerate() {
                reduction.is_capped = self.model.likelihood().support() != Support::Number;
                reduction.whole = covariance
                    .as_ref()
                    .map(|all| all.block(k * width..(k + 1) * width, k * width..(k + 1) * width));
            }
            self.cached = task;
        }
        &self.reductions
    }
}

impl Model {
    /// The mean of a score with this `variance`, under which a target's mean is that of a `marginal` score.
    fn conditional_mean(&self, marginal: f64, variance: f64) -> f64 {
        let shift = if self.likelihood().support().has_log_link() { 0.5 * variance } else { 0.0 };
        marginal / self.likelihood().attenuation(variance) - shift
    }

    /// The shared mean's score for a row whose dense columns are `dense`.
    pub(crate) fn mean_score(&self, mean: &SharedMean, dense: &[f64], row: &[f64]) -> f64 {
        let blocks = self.design.sparse.iter().zip(&mean.sparse);
        let sparse: f64 =
            blocks.map(|(term, coefficients)| term.block.score(row, coefficients)).sum();
        self.design.centre + self.spec().response.offset(row) + dot(&mean.dense, dense) + sparse
    }

    /// The posterior variance of the sparse blocks' score.
    pub(crate) fn sparse_variance(&self, mean: &SharedMean, row: &[f64]) -> f64 {
        let mut variance = 0.0;
        for (term, shares) in self.design.sparse.iter().zip(&mean.sparse_variances) {
            term.block.entries(row, |j, x| {
                variance += x * x * term.variance.value * f64::from(shares[j])
            });
        }
        variance
    }

    /// The variance of the effects of the row's levels that training did not have.
    pub(crate) fn unseen_levels(&self, row: &[f64]) -> Spread {
        let blank_has_effect = |input: usize| {
            self.design.dense.iter().any(|term| term.block == Block::Blank { input })
        };
        let is_new = |input: usize| {
            is_unseen(row[input]) || (row[input] == BLANK && !blank_has_effect(input))
        };
        let (mut variance, mut doubt) = (0.0, 0.0);
        for (_, spread) in self.category_spreads(row).filter(|(input, _)| is_new(*input)) {
            variance += spread.variance;
            doubt += spread.variance.powi(2) / spread.freedom;
        }
        Spread { variance, freedom: if doubt > 0.0 { variance * variance / doubt } else { 1.0 } }
    }

    /// Each category's input, and the variance of its levels' effects on `row`.
    pub(crate) fn category_spreads(&self, row: &[f64]) -> impl Iterator<Item = (usize, Spread)> {
        let dense = self.design.row_blocks().map(|term| match &term.block {
            // One column holds the difference of two levels' effects.
            Block::Levels { input, first, .. } => {
                Some((*input, if *first == 1 { 0.5 } else { 1.0 }))
            }
            _ => None,
        });
        let sparse = self
            .design
            .sparse
            .iter()
            .map(|term| term.block.category(row).map(|(input, value)| (input, value * value)));
        dense.chain(sparse).zip(&self.shared.spreads).filter_map(|(category, spread)| {
            category.map(|(input, share)| {
                (input, Spread { variance: share * spread.variance, ..*spread })
            })
        })
    }
}
