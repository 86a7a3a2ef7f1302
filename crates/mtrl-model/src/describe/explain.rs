//! A mixed model seen from the average row: each number's curve, which columns matter, and which tasks
//! stand out.

use std::collections::BTreeMap;

use mtrl_auto::Trend;
use mtrl_frame::{Feature, finite};
use mtrl_spec::Grouping;
use serde::Serialize;

use crate::body::questions::average;
use crate::model::Model;

const CURVE_POINTS: usize = 41;
const LEVEL: f64 = 0.95;

/// How the score changes along one numeric feature, with the others at their means.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Curve {
    /// The feature.
    pub feature: String,
    /// Whether it is a date or a time, in days.
    pub is_date: bool,
    /// Across the training range: the value, the change from the score at the feature's mean, and how
    /// far that change's 95% interval reaches each way.
    pub points: Vec<[f64; 3]>,
}

/// How much of the prediction a feature accounts for.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Importance {
    /// The feature's column.
    pub feature: String,
    /// The standard deviation of its part of the score over the training rows.
    pub sd: f64,
}

/// A task that lies far from the others in one respect.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct UnusualTask {
    /// The task's name.
    pub task: String,
    /// The numeric feature whose slope is unusual, or none for the task's level on an average row.
    pub feature: Option<String>,
    /// The task's own value.
    pub own: f64,
    /// The population's.
    pub population: f64,
    /// Their difference, in standard deviations between tasks.
    pub deviations: f64,
}

/// What `auto` found a use for, beyond the straight lines of `hierarchical`.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Used {
    /// The columns with a curve that all tasks share.
    pub shared_curves: Vec<String>,
    /// The columns with a curve for each task.
    pub task_curves: Vec<String>,
    /// How many boosted trees there are.
    pub trees: usize,
    /// How many kernel features there are.
    pub kernel_features: usize,
    /// Whether the counts varied more than their loss allows, so that their dispersion was learned.
    pub overdispersion: bool,
    /// Which trends go on after the last time, if the model has a column of times.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trend: Option<Trend>,
    /// The process that forecasts, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub process: Option<ProcessUsed>,
}

/// What a process in time is made of.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ProcessUsed {
    /// One step, such as `1 week`.
    pub step: String,
    /// The steps that each season takes.
    pub seasons: Vec<f64>,
    /// Whether the tasks have a series in common.
    pub common: bool,
    /// Its share in a forecast. The rest is that of the curves and trees.
    pub weight: f64,
}

impl Model {
    /// What an `auto` model uses. No other family has this.
    pub fn used(&self) -> Option<Used> {
        let spec = self.body.mixed().filter(|_| !self.is_linear())?.spec();
        let curves = |grouping| {
            let features = spec
                .curves(grouping)
                .filter_map(|curve| self.encoding.features.get(curve.input()?));
            features.map(|feature| feature.name.clone()).collect()
        };
        Some(Used {
            shared_curves: curves(Grouping::Population),
            task_curves: curves(Grouping::Task),
            trees: spec.inputs.forest.iter().flat_map(|forest| &forest.trees).map(Vec::len).sum(),
            kernel_features: spec.inputs.kernel.as_ref().map_or(0, |kernel| kernel.width()),
            overdispersion: spec.response.likelihood.kind() != self.loss(),
            trend: self.trend.filter(|_| self.timeline.as_ref().is_none_or(|own| own.weight < 1.0)),
            process: self.timeline.as_ref().map(|own| ProcessUsed {
                step: own.grid.spell_step(),
                seasons: own.periods(),
                common: own.forecaster.members[0].common.is_some(),
                weight: own.weight,
            }),
        })
    }

    /// The row with every number at its mean, and every category at the population's effect.
    fn average_row(&self) -> Vec<f64> {
        self.encoding.row(average)
    }

    /// Each numeric feature that varied in training, with its place.
    fn numbers(&self) -> impl Iterator<Item = (usize, &Feature)> {
        let varies = |own: &Feature| {
            own.range.is_some() && own.scales[0].scale > 0.0 && own.factors.is_empty()
        };
        self.encoding.features.iter().enumerate().filter(move |(_, own)| varies(own))
    }

    /// The features, the most important first. Only a mixed model has any.
    pub fn importances(&self) -> Vec<Importance> {
        let Some(model) = self.body.mixed() else { return Vec::new() };
        let unit = self.encoding.target.scale().scale;
        let importance = |(feature, sd): (&Feature, &f64)| Importance {
            feature: feature.name.clone(),
            sd: finite(sd * unit),
        };
        let mut all: Vec<_> =
            self.encoding.features.iter().zip(model.importances()).map(importance).collect();
        all.sort_by(|a, b| b.sd.total_cmp(&a.sd));
        all
    }

    /// How much each of the table's columns matters, free of its units: the root of the summed squares of its features'
    /// [`Model::importances`] or, in another linear model, of their weights in standard units, averaged over the tasks. A stated model
    /// has none, and nor has one that is neither mixed nor linear.
    pub fn column_importances(&self) -> Option<BTreeMap<String, f64>> {
        let squares: Vec<f64> = match self.body.mixed() {
            Some(_) if self.is_stated() => return None,
            Some(model) => model.importances().iter().map(|sd| sd * sd).collect(),
            None if self.sparse_width().is_some() => {
                return Some(
                    self.feature_names()
                        .into_iter()
                        .zip(self.mean_squares()?.into_iter().map(f64::sqrt))
                        .collect(),
                );
            }
            None => {
                let mut each = self.mean_squares()?.into_iter();
                self.encoding
                    .features
                    .iter()
                    .map(|feature| each.by_ref().take(feature.width()).sum())
                    .collect()
            }
        };
        let mut sums: BTreeMap<String, f64> = BTreeMap::new();
        for (feature, square) in self.encoding.features.iter().zip(squares) {
            feature
                .sources()
                .iter()
                .for_each(|source| *sums.entry(source.column.into()).or_default() += square);
        }
        Some(sums.into_iter().map(|(column, sum)| (column, finite(sum.sqrt()))).collect())
    }

    /// Each standard weight's mean square over the tasks and the scores.
    fn mean_squares(&self) -> Option<Vec<f64>> {
        let (mut sums, count) = (Vec::new(), self.tasks().len());
        for (t, k) in (0..count).flat_map(|t| (0..self.n_scores()).map(move |k| (t, k))) {
            let weights = self.body.weights(&self.encoding, Some(t), k)?.weights;
            sums.resize(weights.len(), 0.0);
            sums.iter_mut()
                .zip(weights)
                .for_each(|(sum, weight)| *sum += weight * weight / count as f64);
        }
        Some(sums)
    }

    /// The curve of the numeric `feature` in the population of tasks, if this is a mixed model with
    /// one score. Interactions are held at their means.
    pub fn curve(&self, feature: &str) -> Option<Curve> {
        let model = self.body.mixed().filter(|_| self.n_scores() == 1)?;
        let (j, own) = self.numbers().find(|(_, own)| own.name == feature)?;
        let ([least, most], unit, average) =
            (own.range?, self.encoding.target.scale().scale, self.average_row());
        let point = |k: usize| {
            let (share, mut row) = (k as f64 / (CURVE_POINTS - 1) as f64, average.clone());
            let value = (1.0 - share) * least + share * most;
            row[j] = own.scales[0].apply(value);
            let change = model.contrast(Some(&average), &row, 0).population.estimate;
            [
                value,
                finite(unit * change.value),
                finite(unit * (change.interval(LEVEL)[1] - change.value)),
            ]
        };
        Some(Curve {
            feature: feature.into(),
            is_date: own.date.is_some(),
            points: (0..CURVE_POINTS).map(point).collect(),
        })
    }

    /// The `count` tasks that lie furthest from the population, each in the respect in which it does
    /// so most. Only a mixed model with one score has any.
    pub fn unusual_tasks(&self, count: usize) -> Vec<UnusualTask> {
        /// Slopes are compared for this many of the most important features.
        const SLOPES: usize = 12;
        let Some(model) = self.body.mixed().filter(|_| self.n_scores() == 1) else {
            return Vec::new();
        };
        let (average, important) = (self.average_row(), self.importances());
        let is_important =
            |own: &Feature| important.iter().take(SLOPES).any(|other| other.feature == own.name);
        let slopes =
            self.numbers().filter(|(_, own)| self.is_linear() && is_important(own)).map(Some);
        let mut furthest: Vec<Option<UnusualTask>> = vec![None; self.tasks().len()];
        for slope in [None].into_iter().chain(slopes) {
            let mut row = average.clone();
            slope.inspect(|(j, _)| row[*j] += 1.0);
            let contrast = model.contrast(slope.map(|_| &average[..]), &row, 0);
            for ((estimate, name), best) in contrast.by_task().zip(self.tasks()).zip(&mut furthest)
            {
                let deviations = (estimate.value - contrast.population.estimate.value)
                    / contrast.population.task_deviation;
                if deviations.is_finite()
                    && best.as_ref().is_none_or(|own| deviations.abs() > own.deviations.abs())
                {
                    let scale = self.encoding.target_scale(Some(name));
                    let [own, population] = [estimate.value, contrast.population.estimate.value]
                        .map(|value| match slope {
                            Some((_, feature)) => {
                                finite(finite(value * scale.scale) / feature.scales[0].scale)
                            }
                            None => scale.invert(value),
                        });
                    let feature = slope.map(|(_, own)| own.name.clone());
                    *best = Some(UnusualTask {
                        task: name.clone(),
                        feature,
                        own,
                        population,
                        deviations,
                    });
                }
            }
        }
        let mut all: Vec<UnusualTask> = furthest.into_iter().flatten().collect();
        all.sort_by(|a, b| b.deviations.abs().total_cmp(&a.deviations.abs()));
        all.truncate(count);
        all
    }
}
