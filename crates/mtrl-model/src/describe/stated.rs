//! What a stated model reports: its effects, its marginal means, and its test against another.

use mtrl_exact::LevelEffects;
use mtrl_linalg::dot;
use mtrl_mixed::Estimate;
use mtrl_spec::Grouping;
use mtrl_stated::{Comparison, Means, MeansOptions, Stated, Variable};

use super::effects::{Effect, Estimates, GroupEffects, MOST_COVARIANCES, TaskEffect};
use crate::error::{Error, Unsuited};
use crate::model::Model;

impl Model {
    /// The marginal means or slopes of a stated model, with all their pairwise differences.
    pub fn means(&self, options: &MeansOptions) -> Result<Means, Error> {
        Ok(self.stated().ok_or(Unsuited::NotStated("means"))?.means(options)?)
    }

    /// The likelihood-ratio test of this stated model and another, in either order.
    pub fn compare(&self, other: &Self) -> Result<Comparison, Error> {
        let (own, other) =
            self.stated().zip(other.stated()).ok_or(Unsuited::NotStated("compare"))?;
        Ok(mtrl_stated::compare(own, other)?)
    }

    /// The columns that a stated model's fixed effects read, each with its values on the grid of [`Model::means`].
    pub fn variables(&self) -> &[Variable] {
        self.study.as_ref().map_or(&[], |study| &study.variables)
    }

    /// Some of a stated model's Pearson residuals in ascending order, each after the share of the rows below it.
    pub fn residual_quantiles(&self) -> &[[f64; 2]] {
        self.study.as_ref().map_or(&[], |study| &study.residuals.quantiles)
    }

    pub(super) fn stated_estimates(&self, stated: Stated<'_>) -> Estimates {
        let (Stated { study, spec, .. }, shown) = (stated, stated.shown());
        let effect = |place: &usize| {
            let (own, found) = (&study.coefficients[*place], stated.estimate_of(*place));
            let by_task = study
                .random
                .iter()
                .zip(&spec.random)
                .filter(|(_, term)| term.grouping == Grouping::Task);
            let variances = by_task.filter_map(|(part, _)| {
                part.effects
                    .iter()
                    .position(|name| *name == own.name)
                    .map(|j| part.component.covariance[(j, j)])
            });
            // A class's score is against the first class's, which varies as much.
            let task_sd = (variances.sum::<f64>() * self.n_scores().min(2) as f64).sqrt();
            Effect {
                task_sd,
                ..Effect::new(own.name.clone(), self.class_of_score(own.score), found)
            }
        };
        let covariances = |i: &usize| {
            shown
                .iter()
                .map(|j| dot(study.inference.root.row(*i), study.inference.root.row(*j)))
                .collect()
        };
        let cut = |(pair, found): (&[String], Estimate)| Effect::new(pair.join("|"), None, found);
        let cut_points: Vec<Effect> =
            self.classes().windows(2).zip(stated.cut_points()).map(cut).collect();
        let mut parameters: std::collections::BTreeMap<_, _> =
            spec.response.likelihood.describe().into_iter().collect();
        parameters
            .entry("cut_points")
            .and_modify(|own| *own = cut_points.iter().map(|cut| cut.estimate).collect());
        let at_unit_weight = |deviation: f64| deviation * spec.response.unit_weight.sqrt();
        Estimates {
            effects: shown.iter().map(effect).collect(),
            covariance: (shown.len() <= MOST_COVARIANCES)
                .then(|| shown.iter().map(covariances).collect()),
            separated: study
                .separated
                .iter()
                .filter_map(|place| Some(study.coefficients.get(*place)?.name.clone()))
                .collect(),
            cut_points,
            noise_sd: spec.response.likelihood.noise_deviation().map(at_unit_weight),
            noise_sd_interval: study.noise_interval.map(|ends| ends.map(at_unit_weight)),
            parameters,
            ratio: self.ratio(),
            statistics: Some(study.statistics()),
            notes: study
                .findings(spec)
                .iter()
                .map(|notice| mtrl_frame::sentence(&notice.to_string()))
                .collect(),
            ..Estimates::default()
        }
    }

    fn class_of_score(&self, score: usize) -> Option<String> {
        self.classes().get(score).filter(|_| self.n_scores() > 1).cloned()
    }

    pub(super) fn stated_group_effects<'a>(
        &'a self,
        stated: Stated<'a>,
    ) -> impl Iterator<Item = GroupEffects<'a>> {
        let columns = stated
            .study
            .levels
            .iter()
            .flat_map(|own| (0..own.deviations.n_columns()).map(move |j| (own, j)));
        columns.map(move |(own, j)| {
            let (part, levels) = (
                &stated.study.random[own.term],
                match stated.spec.random[own.term].grouping {
                    Grouping::Category { input, .. } => &self.encoding.features[input].levels[..],
                    _ => self.tasks(),
                },
            );
            let (feature, class) = (part.effects[j].clone(), self.class_of_score(own.score));
            GroupEffects {
                group: part.group.clone(),
                feature,
                class,
                levels,
                effects: level_effects(stated, own, j),
            }
        })
    }

    /// An effect that does not vary by task is the same for all.
    pub(super) fn stated_task_effects<'a>(
        &'a self,
        stated: Stated<'a>,
    ) -> impl Iterator<Item = Vec<TaskEffect>> {
        stated.shown().into_iter().map(move |place| {
            let wanted = &stated.study.coefficients[place];
            let by_task = stated.study.levels.iter().filter(|own| {
                own.score == wanted.score && stated.spec.random[own.term].grouping == Grouping::Task
            });
            let mut found = by_task.filter_map(|own| {
                Some((
                    own,
                    stated.study.random[own.term]
                        .effects
                        .iter()
                        .position(|name| *name == wanted.name)?,
                ))
            });
            let common = || vec![TaskEffect::new(stated.estimate_of(place)); self.tasks().len()];
            found.next().map_or_else(common, |(own, j)| level_effects(stated, own, j))
        })
    }
}

/// Each level's effect on column `j` of a random term, with the fixed effect of that column.
fn level_effects(stated: Stated<'_>, own: &LevelEffects, j: usize) -> Vec<TaskEffect> {
    let (study, inference) = (stated.study, &stated.study.inference);
    let fixed = study
        .find(&study.random[own.term].effects[j], own.score)
        .filter(|place| stated.shown().contains(place));
    let effect = |level: usize| {
        let (deviation, conditional) =
            (own.deviations[(level, j)], own.conditional_errors[(level, j)]);
        let (value, standard_error) = fixed.map_or((deviation, conditional), |place| {
            (inference.coefficients[place] + deviation, own.total_errors[(level, j)])
        });
        let found = Estimate {
            value,
            standard_error,
            freedom: inference.noise_freedom.unwrap_or(f64::INFINITY),
        };
        TaskEffect { deviation: Some([deviation, conditional]), ..TaskEffect::new(found) }
    };
    (0..own.deviations.n_rows()).map(effect).collect()
}
