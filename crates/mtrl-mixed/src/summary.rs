//! What a model has learned, in the units of its inputs.

use mtrl_linalg::{Matrix, Rows, axpy, dot};

use crate::design::{Dense, Indexed};
use crate::features::Features;
use crate::model::Model;
use crate::predict::MeanVariance;
use crate::prior::{placed, width};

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

    fn add_dense(&mut self, block: &Dense, coefficients: &[f64]) {
        match block {
            Dense::Constant => self.intercept += coefficients[0],
            Dense::Line { input, .. } if *input >= self.weights.len() => {}
            Dense::Line { input, centre, slope } => {
                self.add(*input, 0, slope * coefficients[0]);
                self.intercept -= centre * slope * coefficients[0];
            }
            Dense::Levels { input, first, shares } => {
                (*first..).zip(coefficients).for_each(|(level, own)| self.add(*input, level, *own));
                self.intercept -= dot(shares, coefficients);
            }
            Dense::Blank { .. } | Dense::Curve { .. } | Dense::Span { .. } => {}
        }
    }

    fn add_indexed(&mut self, block: &Indexed, coefficients: &[f64]) {
        for (j, own) in coefficients.iter().enumerate() {
            match block {
                Indexed::Levels { input, .. } => self.add(*input, j, *own),
                Indexed::Lines { inputs, centres, slopes } => {
                    self.add(inputs[j], 0, slopes[j] * own);
                    self.intercept -= centres[j] * slopes[j] * own;
                }
            }
        }
    }
}

impl Model {
    /// The posterior mean of one of a task's scores, as a linear function. The effect of the task's
    /// means is part of its intercept.
    pub fn linear(&self, task: Option<usize>, score: usize) -> Linear {
        let (prior, mean) = (&self.shared.prior, &self.shared.means[score]);
        let (own, zeros) = (self.stored(task), vec![0.0; prior.head_width()]);
        let (slopes, codes) =
            own.map_or(&zeros[..], |own| own.head(score)).split_at(width(&prior.heads));
        let mut linear = self.combine(&mean.dense, &mean.indexed, codes);
        for (term, columns) in placed(&prior.heads) {
            let scaled: Vec<f64> =
                slopes[columns].iter().map(|x| x * term.variance.sqrt()).collect();
            linear.add_dense(&term.block, &scaled);
        }
        let task_means = own.map_or(&self.shared.population_means[..], |own| own.means);
        linear.intercept += prior.centre + dot(&mean.dense[width(&prior.mean)..], task_means);
        linear
    }

    /// Each atom's feature, as a linear function.
    pub fn atoms(&self) -> Vec<Linear> {
        let prior = &self.shared.prior;
        let dense = vec![0.0; prior.dense_width()];
        let indexed: Vec<_> =
            prior.indexed.iter().map(|term| vec![0.0; term.block.width()]).collect();
        Matrix::identity(self.rank())
            .rows()
            .iter()
            .map(|codes| self.combine(&dense, &indexed, codes))
            .collect()
    }

    /// The function with these coefficients, plus the atoms times their `codes`.
    fn combine(&self, dense: &[f64], indexed: &[Vec<f64>], codes: &[f64]) -> Linear {
        let (prior, mut dense, mut indexed) =
            (&self.shared.prior, dense.to_vec(), indexed.to_vec());
        let dictionary = &prior.dictionary;
        for (atom, code) in dictionary.atoms.rows().iter().zip(codes) {
            dictionary.columns.iter().zip(atom).for_each(|(j, entry)| dense[*j] += code * entry);
        }
        for embedding in &dictionary.embeddings {
            let rows = indexed[embedding.term].iter_mut().zip(embedding.entries.rows().iter());
            rows.for_each(|(coefficient, entries)| *coefficient += dot(entries, codes));
        }
        let mut linear = Linear { intercept: 0.0, weights: vec![Vec::new(); prior.n_inputs] };
        placed(&prior.mean)
            .for_each(|(term, columns)| linear.add_dense(&term.block, &dense[columns]));
        prior
            .indexed
            .iter()
            .zip(&indexed)
            .for_each(|(term, own)| linear.add_indexed(&term.block, own));
        linear
    }

    /// The standard deviation of the effects of a category's levels, if `input` is one that has any.
    pub fn category_deviation(&self, input: usize) -> Option<f64> {
        self.shared.category_spreads().find(|own| own.0 == input).map(|own| own.1.variance.sqrt())
    }

    /// Whether a blank cell of `input` has an effect of its own.
    pub fn has_blank_effect(&self, input: usize) -> bool {
        self.shared.prior.mean.iter().any(|term| term.block == Dense::Blank { input })
    }

    /// Whether the task means of `input` have an effect, so that its own is the one within tasks.
    pub fn has_task_mean(&self, input: usize) -> bool {
        self.shared.prior.task_means.iter().any(|term| term.block.input() == Some(input))
    }

    /// Whether each task has a noise level of its own, which weighs its rows.
    pub fn has_task_noise(&self) -> bool {
        self.shared.noise_prior.is_some_and(|own| own.reach == crate::noise::Reach::Noise)
    }
}

/// An estimate with its uncertainty.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// The posterior mean.
    pub value: f64,
    /// The posterior standard deviation.
    pub standard_error: f64,
    /// The degrees of freedom behind that.
    pub freedom: f64,
}

impl Estimate {
    /// Student's interval with probability `level`.
    pub fn interval(&self, level: f64) -> [f64; 2] {
        let reach =
            self.standard_error * crate::normal::t_quantile(0.5 + 0.5 * level, self.freedom);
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
        let (shared, prior, mean) = (&self.shared, &self.shared.prior, &self.shared.means[k]);
        let mut features = Features::new(prior);
        let (mut dense, mut heads) =
            (vec![0.0; prior.dense_width()], vec![0.0; prior.head_width()]);
        let (mut value, mut entries) = (0.0, std::collections::BTreeMap::new());
        for (sign, row) in [(1.0, to)].into_iter().chain(from.map(|row| (-1.0, row))) {
            features.load(prior, Rows::new(row, 1, prior.n_inputs), &[]);
            features.set_task_means(0..1, &shared.population_means);
            value += sign * shared.mean_score(mean, features.dense.values(), row);
            axpy(sign, features.dense.values(), &mut dense);
            axpy(sign, features.heads.values(), &mut heads);
            for (b, term) in prior.indexed.iter().enumerate() {
                term.block.entries(row, |j, x| *entries.entry((b, j)).or_insert(0.0) += sign * x);
            }
        }
        let deviations = dense.iter().zip(prior.dense_deviations());
        let mut prior_variance: f64 =
            deviations.map(|(x, deviation)| (x * deviation).powi(2)).sum();
        let mut variance = MeanVariance::new(shared).of(mean, &dense);
        for ((b, j), x) in entries {
            prior_variance += x * x * prior.indexed[b].variance;
            variance += x * x * prior.indexed[b].variance * f64::from(mean.indexed_variances[b][j]);
        }
        let between =
            dot(&heads, &heads) + if from.is_none() { mean.task_means_variance } else { 0.0 };
        // A comparison within tasks rests on few degrees of freedom only as far as the tasks differ in it.
        let is_within = |from: &[f64]| {
            (0..to.len()).all(|j| from[j] == to[j] || prior.within_tasks.contains(&j))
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
        let effects = &shared.means[k].dense[width(&shared.prior.mean)..];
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
