//! The difference that a change of one row makes to a score, in the population and in each task.

use std::collections::{BTreeMap, HashMap};

use mtrl_linalg::{Rows, axpy, dot};
use mtrl_spec::{Block, Features, Sparse};

use super::fitted::Model;
use super::question::Answer;
use super::summary::Estimate;
use super::variance::MeanVariance;

/// An effect in the population of tasks.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Population {
    /// The estimate.
    pub estimate: Estimate,
    /// The standard deviation of the tasks' own around it.
    pub task_deviation: f64,
    /// The share of the way to zero that the prior has drawn the estimate.
    pub shrinkage: f64,
}

/// The difference that going from one row to another makes to a score within a task, or a row's own score.
#[derive(Debug)]
pub struct Contrast<'a> {
    model: &'a Model,
    score: usize,
    /// The difference of the heads' features.
    features: Vec<f64>,
    /// The population's.
    pub population: Population,
    /// Its value in the model that predicts, which the tasks' own are measured from.
    shrunk_value: f64,
    /// As in [`Answer`].
    common_variance: f64,
    confounding: f64,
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
        let (mut value, mut entries) = (0.0, BTreeMap::new());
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
        let is_of_levels = entries.iter().all(|((b, _), x)| {
            *x == 0.0 || matches!(design.sparse[*b].block, Sparse::Levels { .. })
        });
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
        let population = Population {
            estimate: Estimate { value, standard_error: variance.sqrt(), freedom },
            task_deviation: between.sqrt(),
            shrinkage: variance / prior_variance.max(1e-300),
        };
        let are_levels_alone =
            from.is_some() && is_of_levels && dense.iter().all(|entry| *entry == 0.0);
        Contrast {
            model: self,
            score: k,
            features: heads,
            population: if are_levels_alone { population.unshrunk() } else { population },
            shrunk_value: value,
            common_variance: 0.0,
            confounding: 0.0,
            is_absolute: from.is_none(),
        }
    }

    /// By input, what [`Model::contrast`] gives for a step of one in each of very many numbers, at far less cost.
    pub fn sparse_slopes(&self, k: usize) -> HashMap<usize, Population> {
        let (design, mean, mut all) = (&self.design, &self.shared.means[k], HashMap::new());
        let own_slopes = design.heads.iter().filter_map(|placed| match placed.block {
            Block::Line { input, slope, .. } => {
                Some((input, placed.variance.value * slope * slope))
            }
            _ => None,
        });
        let own_slopes: HashMap<usize, f64> = own_slopes.collect();
        for (b, placed) in design.sparse.iter().enumerate() {
            let Sparse::Lines { inputs, slopes, .. } = &placed.block else { continue };
            let embedding = design.dictionary.embeddings.iter().find(|own| own.block == b);
            for (j, (input, slope)) in inputs.iter().zip(slopes).enumerate() {
                let of_atoms = embedding
                    .map_or(0.0, |own| slope * slope * dot(own.values.row(j), own.values.row(j)));
                let shrinkage = f64::from(mean.sparse_variances[b][j]);
                let estimate = Estimate {
                    value: slope * mean.sparse[b][j],
                    standard_error: slope.abs() * (placed.variance.value * shrinkage).sqrt(),
                    freedom: self.shared.noise_freedom,
                };
                let task_deviation = (own_slopes.get(input).unwrap_or(&0.0) + of_atoms).sqrt();
                all.insert(*input, Population { estimate, task_deviation, shrinkage });
            }
        }
        all
    }
}

impl Population {
    /// With its own prior taken out, unless that is all there is.
    fn unshrunk(self) -> Self {
        let (Estimate { value, standard_error, freedom }, from_rows) =
            (self.estimate, 1.0 - self.shrinkage);
        let estimate = Estimate {
            value: value / from_rows,
            standard_error: standard_error / from_rows.sqrt(),
            freedom,
        };
        if from_rows > 1e-3 { Self { estimate, shrinkage: 0.0, ..self } } else { self }
    }
}

impl Contrast<'_> {
    /// With the unshrunk `answer` that the fit gave to the same question.
    pub fn answered(self, answer: &Answer) -> Self {
        let population =
            Population { estimate: answer.estimate, shrinkage: 0.0, ..self.population };
        Self {
            population,
            common_variance: answer.common_variance,
            confounding: answer.confounding,
            ..self
        }
    }

    /// The same for each task in turn.
    pub fn by_task(&self) -> impl Iterator<Item = Estimate> {
        let (shared, k, z) = (&self.model.shared, self.score, &self.features);
        let effects = &shared.means[k].dense[self.model.design.task_mean_columns.clone()];
        let mut predictor = self.model.predictor();
        (0..self.model.n_tasks()).map(move |t| {
            let Estimate { value, standard_error, freedom } = self.population.estimate;
            let Some(own) = self.model.stored(Some(t)) else {
                return Estimate {
                    value,
                    standard_error: standard_error.hypot(self.population.task_deviation),
                    freedom,
                };
            };
            let mut own_value = self.shrunk_value + dot(own.head(k), z);
            if self.is_absolute {
                own_value += dot(effects, own.means) - dot(effects, &shared.population_means);
            }
            // The population's estimate and its error count as far as the task's own rows leave its effect open.
            let (given_others, between) = (predictor.factorise(Some(t))[k].variance(z), dot(z, z));
            let variance = given_others + self.confounding * (between - given_others);
            let open = if between > 0.0 { variance / between } else { 1.0 };
            let of_population = self.common_variance
                + open * open * (standard_error.powi(2) - self.common_variance);
            Estimate {
                value: own_value + open * (value - self.shrunk_value),
                standard_error: (variance + of_population).sqrt(),
                freedom: 1.0 / (open * open / freedom + (1.0 - open * open) / shared.noise_freedom),
            }
        })
    }
}
