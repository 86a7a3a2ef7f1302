//! What a model has learned, in the units of its inputs.

use mtrl_family::{Normal, f_tail, t_quantile};
use mtrl_linalg::{Matrix, Rows, axpy, dot};
use mtrl_spec::{BLANK, Block, Features, TermId};

use super::fitted::Model;
use super::predict::MeanVariance;

/// A linear function of a row of inputs that has no blank cell and no unseen level.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Linear {
    /// The constant term.
    pub intercept: f64,
    /// For each input, a number's slope or each level's effect. Those that are absent are zero.
    pub weights: Vec<Vec<f64>>,
}

impl Linear {
    fn add(&mut self, input: usize, level: usize, weight: f64) {
        let own = &mut self.weights[input];
        own.resize(own.len().max(level + 1), 0.0);
        own[level] += weight;
    }

    fn add_block(&mut self, block: &Block, coefficients: &[f64]) {
        match block {
            Block::Constant => self.intercept += coefficients[0],
            Block::Line { input, .. } if *input >= self.weights.len() => {}
            Block::Line { input, centre, slope } => {
                self.add(*input, 0, slope * coefficients[0]);
                self.intercept -= centre * slope * coefficients[0];
            }
            Block::Levels { input, first, shares } => {
                (*first..).zip(coefficients).for_each(|(level, own)| self.add(*input, level, *own));
                self.intercept -= dot(shares, coefficients);
            }
            Block::Lines { inputs, centres, slopes } => {
                for (j, coefficient) in coefficients.chunks(1).enumerate() {
                    self.add_block(
                        &Block::Line { input: inputs[j], centre: centres[j], slope: slopes[j] },
                        coefficient,
                    );
                }
            }
            Block::Blank { .. } | Block::Curve { .. } | Block::Span { .. } | Block::Sum(_) => {}
        }
    }
}

impl Model {
    /// The posterior mean of one of a task's scores, as a linear function. The effect of the task's
    /// means is part of its intercept.
    pub fn linear(&self, task: Option<usize>, score: usize) -> Linear {
        let (design, mean, stored) = (&self.design, &self.shared.means[score], self.stored(task));
        let zeros = vec![0.0; design.head_width()];
        let head = stored.map_or(&zeros[..], |task| task.head(score));

        let mut linear = self.combine_atoms(&head[design.code_entries()]);
        for placed in design.row_blocks() {
            linear.add_block(&placed.block, &mean.dense[placed.columns.clone()]);
        }
        for (placed, coefficients) in design.sparse.iter().zip(&mean.sparse) {
            linear.add_block(&placed.block.written_out(), coefficients);
        }
        for placed in &design.heads {
            let deviation = placed.variance.value.sqrt();
            linear.add_block(
                &placed.block,
                &Vec::from_iter(head[placed.columns.clone()].iter().map(|x| x * deviation)),
            );
        }
        let task_means = stored.map_or(&self.shared.population_means[..], |task| task.means);
        linear.intercept +=
            design.centre + dot(&mean.dense[design.task_mean_columns.clone()], task_means);
        linear
    }

    /// Each atom's feature, as a linear function.
    pub fn atoms(&self) -> Vec<Linear> {
        Matrix::identity(self.rank()).rows().iter().map(|code| self.combine_atoms(code)).collect()
    }

    /// The sum of the atoms, each times its entry of `code`.
    fn combine_atoms(&self, code: &[f64]) -> Linear {
        let mut linear = Linear { intercept: 0.0, weights: vec![Vec::new(); self.n_inputs()] };
        if let Some((term, factor)) = self.spec().dictionary() {
            let mut sum = vec![0.0; factor.atoms.n_columns()];
            factor.atoms.rows().accumulate(code, &mut sum);
            term.columns().for_each(|(block, entries)| linear.add_block(block, &sum[entries]));
        }
        linear
    }

    /// The standard deviation of the effects of a category's levels, if `input` is one that has any.
    pub fn category_deviation(&self, input: usize) -> Option<f64> {
        self.category_spreads(&vec![BLANK; self.n_inputs()])
            .find(|own| own.0 == input && own.1.variance > 0.0)
            .map(|own| own.1.variance.sqrt())
    }

    /// The posterior of a `task`'s coefficients on the columns of one `term` of [`Spec::random`](mtrl_spec::Spec::random).
    pub fn own_effects(&self, task: usize, term: usize, score: usize) -> Vec<Normal> {
        let (mut predictor, stored) = (self.predictor(), self.stored(Some(task)));
        let (reduction, own) = (&predictor.factorise(Some(task))[score], &self.spec().random[term]);
        let first = self
            .design
            .heads
            .iter()
            .find(|placed| placed.term == TermId::Random(term))
            .map_or(0, |placed| placed.columns.start);
        let loadings = own.loadings();
        let effect = |loadings: &[f64]| {
            let mut weights = vec![0.0; self.design.head_width()];
            axpy(1.0, loadings, &mut weights[first..]);
            let unseen = Normal { mean: 0.0, variance: dot(&weights, &weights) };
            stored.map_or(unseen, |task| Normal {
                mean: dot(task.head(score), &weights),
                variance: reduction.variance(&weights),
            })
        };
        loadings.rows().iter().map(effect).collect()
    }

    /// Whether a blank cell of `input` has an effect of its own.
    pub fn has_blank_effect(&self, input: usize) -> bool {
        self.design.dense.iter().any(|term| term.block == Block::Blank { input })
    }

    /// Whether the task means of `input` have an effect, so that its own is the one within tasks.
    pub fn has_task_mean(&self, input: usize) -> bool {
        self.spec().fixed.iter().any(|term| term.is_task_mean && term.block.input() == Some(input))
    }
}

/// An estimate with its uncertainty.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Estimate {
    /// The posterior mean.
    pub value: f64,
    /// The posterior standard deviation.
    pub standard_error: f64,
    /// The degrees of freedom behind that.
    pub freedom: f64,
}

impl Estimate {
    /// The value in standard errors.
    pub fn statistic(&self) -> f64 {
        if self.value == 0.0 {
            0.0
        } else {
            (self.value / self.standard_error).clamp(f64::MIN, f64::MAX)
        }
    }

    /// The two-sided probability of so large a statistic, if the truth is zero.
    pub fn p_value(&self) -> f64 {
        f_tail(self.statistic().powi(2), 1.0, self.freedom)
    }

    /// Student's interval with probability `level`.
    pub fn interval(&self, level: f64) -> [f64; 2] {
        let reach = self.standard_error * t_quantile(0.5 + 0.5 * level, self.freedom);
        [self.value - reach, self.value + reach]
    }
}

/// The difference that going from one row to another makes to a score within a task, or a row's own
/// score.
#[derive(Debug)]
pub struct Contrast<'a> {
    model: &'a Model,
    score: usize,
    /// The difference of the heads' features.
    features: Vec<f64>,
    /// The population's.
    pub estimate: Estimate,
    /// The standard deviation of the tasks' own around it.
    pub task_deviation: f64,
    /// The share of the way to zero that the prior has drawn the estimate.
    pub shrinkage: f64,
    /// Whether it is a row's own score, so that the task means count.
    is_absolute: bool,
}

impl Model {
    /// The change of score `k` from the row `from` to the row `to`. With no `from`, it is the score of
    /// `to` itself.
    pub fn contrast(&self, from: Option<&[f64]>, to: &[f64], k: usize) -> Contrast<'_> {
        let (shared, design, mean) = (&self.shared, &self.design, &self.shared.means[k]);
        let mut features = Features::new(design);
        let (mut dense, mut heads) =
            (vec![0.0; design.dense_width()], vec![0.0; design.head_width()]);
        let (mut value, mut entries) = (0.0, std::collections::BTreeMap::new());
        for (sign, row) in [(1.0, to)].into_iter().chain(from.map(|row| (-1.0, row))) {
            features.load(design, Rows::new(row, 1, design.inputs.count), &[]);
            features.set_task_means(0..1, &shared.population_means);
            value += sign * self.mean_score(mean, features.dense.values(), row);
            axpy(sign, features.dense.values(), &mut dense);
            axpy(sign, features.heads.values(), &mut heads);
            for (b, term) in design.sparse.iter().enumerate() {
                term.block.entries(row, |j, x| *entries.entry((b, j)).or_insert(0.0) += sign * x);
            }
        }
        let deviations = dense.iter().zip(design.dense_deviations());
        let mut prior_variance: f64 =
            deviations.map(|(x, deviation)| (x * deviation).powi(2)).sum();
        let mut variance = MeanVariance::new(self).of(mean, &dense);
        for ((b, j), x) in entries {
            prior_variance += x * x * design.sparse[b].variance.value;
            variance +=
                x * x * design.sparse[b].variance.value * f64::from(mean.sparse_variances[b][j]);
        }
        let between =
            dot(&heads, &heads) + if from.is_none() { mean.task_means_variance } else { 0.0 };
        // A comparison within tasks rests on few degrees of freedom only as far as the tasks differ in it.
        let is_within = |from: &[f64]| {
            (0..to.len()).all(|j| from[j] == to[j] || design.inputs.within_tasks.contains(&j))
        };
        let share = match from.filter(|from| is_within(from)) {
            Some(_) => {
                (between / (shared.task_freedom + 1.0) / variance.max(1e-300)).min(1.0).sqrt()
            }
            None => 1.0,
        };
        let freedom = 1.0 / (share / shared.task_freedom + (1.0 - share) / shared.noise_freedom);
        Contrast {
            model: self,
            score: k,
            features: heads,
            estimate: Estimate { value, standard_error: variance.sqrt(), freedom },
            shrinkage: variance / prior_variance.max(1e-300),
            task_deviation: between.sqrt(),
            is_absolute: from.is_none(),
        }
    }
}

impl Contrast<'_> {
    /// The same for each task in turn.
    pub fn by_task(&self) -> impl Iterator<Item = Estimate> {
        let (shared, k, z) = (&self.model.shared, self.score, &self.features);
        let effects = &shared.means[k].dense[self.model.design.task_mean_columns.clone()];
        let mut predictor = self.model.predictor();
        (0..self.model.n_tasks()).map(move |t| {
            let Estimate { mut value, standard_error, freedom } = self.estimate;
            let Some(own) = self.model.stored(Some(t)) else {
                return Estimate {
                    value,
                    standard_error: standard_error.hypot(self.task_deviation),
                    freedom,
                };
            };
            value += dot(own.head(k), z);
            if self.is_absolute {
                value += dot(effects, own.means) - dot(effects, &shared.population_means);
            }
            // The population's error counts as far as the task's own rows leave its effect open.
            let variance = predictor.factorise(Some(t))[k].variance(z);
            let open = if dot(z, z) > 0.0 { variance / dot(z, z) } else { 1.0 };
            let standard_error = variance.sqrt().hypot(open * standard_error);
            Estimate { value, standard_error, freedom: shared.noise_freedom }
        })
    }
}
