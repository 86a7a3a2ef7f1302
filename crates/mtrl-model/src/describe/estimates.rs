//! A chosen model's effects with their uncertainty, in the table's own units.

use std::collections::HashMap;

use mtrl_frame::{Notice, Scale, finite, quoted, sentence};
use mtrl_mixed::{Contrast, Estimate, Population};
use mtrl_spec::NoiseRole;

use super::effects::{Category, Effect, Estimates, GroupEffects, TaskEffect};
use crate::body::questions::{Change, Comparison, blank_comparisons, comparisons, reference_row};
use crate::error::{Error, Unsuited};
use crate::model::Model;

/// A spread between tasks below this share of the standard error comes from rounding.
const ROUNDING: f64 = 1e-9;
/// An estimate is called shrunk once the prior has drawn it this share of the way to zero.
const SHRUNK: f64 = 0.1;

/// `own` less `first`, taken as independent.
fn less(mut own: Estimate, first: Option<Estimate>) -> Estimate {
    if let Some(first) = first {
        own.value -= first.value;
        own.standard_error = own.standard_error.hypot(first.standard_error);
    }
    own
}

impl Comparison {
    fn in_units(&self, estimate: Estimate, scale: Scale) -> Estimate {
        let convert = |value: f64| finite(finite(value * scale.scale) / self.step);
        let value = if self.change.is_some() {
            convert(estimate.value)
        } else {
            scale.invert(estimate.value)
        };
        Estimate { value, standard_error: convert(estimate.standard_error), ..estimate }
    }
}

impl Model {
    /// The effects and the variance components. Only a mixed model has them, and `auto`
    /// has the components alone.
    pub fn estimates(&self) -> Result<Estimates, Error> {
        let mut estimates = self.estimates_of_body()?;
        if let Some(zeros) = self.zeros().map(|own| own.estimates_of_body()).transpose()? {
            let notes = zeros
                .notes
                .iter()
                .filter(|_| self.is_linear())
                .map(|note| format!("In the model of the zeros: {note}"));
            estimates.notes.extend(notes);
            estimates.zero_effects = zeros.effects;
            estimates.zero_random = zeros.statistics.map(|own| own.random).unwrap_or_default();
        }
        Ok(estimates)
    }

    fn estimates_of_body(&self) -> Result<Estimates, Error> {
        if let Some(stated) = self.stated() {
            return Ok(self.stated_estimates(stated));
        }
        let model = self.mixed_for_estimates()?;
        let unit = self.encoding.target.scale().scale;
        let category = |(j, feature): (usize, &mtrl_frame::Feature)| {
            let sd = finite(model.category_deviation(j)? * unit);
            Some(Category { column: feature.name.clone(), levels: feature.levels.len(), sd })
        };
        let plain = if self.is_linear() { comparisons(&self.encoding) } else { Vec::new() };
        let is_learned = |own: &Comparison| {
            self.is_linear() && own.change.is_some_and(|own| model.has_blank_effect(own.feature))
        };
        let blanks =
            Vec::from_iter(blank_comparisons(&self.encoding, plain.len()).filter(is_learned));
        let separated = Vec::from_iter(
            self.findings
                .separated
                .iter()
                .filter_map(|place| Some(plain.get(*place)?.name.clone())),
        );
        let (effects, shrunk) = self.effects(model, &plain);
        Ok(Estimates {
            covariance: self.covariance(&effects),
            effects,
            blanks: self.effects(model, &blanks).0,
            categories: self
                .encoding
                .features
                .iter()
                .enumerate()
                .filter(|own| own.1.is_category())
                .filter_map(category)
                .collect(),
            noise_sd: model.likelihood().noise_deviation().map(|own| finite(own * unit)),
            parameters: model.likelihood().describe().into_iter().collect(),
            ratio: self.ratio(),
            notes: if self.is_linear() {
                self.remarks(model, &shrunk, &separated)
            } else {
                vec![Unsuited::NoEffects.to_string()]
            },
            separated,
            ..Estimates::default()
        })
    }

    /// The own effects of every task and, in a stated model, of every level of its other groupings.
    pub fn group_effects(&self) -> Result<Box<dyn Iterator<Item = GroupEffects<'_>> + '_>, Error> {
        if let Some(stated) = self.stated() {
            return Ok(Box::new(self.stated_group_effects(stated)));
        }
        let named = |(effect, effects): (Effect, _)| {
            let group = self.encoding.columns.task.clone();
            GroupEffects {
                group,
                feature: effect.feature,
                class: effect.class,
                levels: self.tasks(),
                effects,
            }
        };
        Ok(Box::new(self.estimates()?.effects.into_iter().zip(self.task_effects()?).map(named)))
    }

    /// For each of [`Estimates::effects`], in that order, each task's own, in the order of
    /// [`Model::tasks`].
    pub fn task_effects(&self) -> Result<Box<dyn Iterator<Item = Vec<TaskEffect>> + '_>, Error> {
        if let Some(stated) = self.stated() {
            return Ok(Box::new(self.stated_task_effects(stated)));
        }
        if !self.is_linear() {
            return Err(Unsuited::NoEffects.into());
        }
        let (model, reference) = (self.mixed_for_estimates()?, reference_row(&self.encoding));
        let of_score =
            move |k: usize| comparisons(&self.encoding).into_iter().map(move |own| (k, own));
        Ok(Box::new(self.reported_scores().flat_map(of_score).map(move |(k, comparison)| {
            let contrast = |k| self.contrast(model, &reference, &comparison, k);
            let (own, first) = (contrast(k), (k > 0).then(|| contrast(0)));
            let mut first = first.as_ref().map(Contrast::by_task);
            let in_units = |(estimate, name): (Estimate, &String)| {
                let estimate = less(estimate, first.as_mut().and_then(Iterator::next));
                TaskEffect::new(
                    comparison.in_units(estimate, self.encoding.target_scale(Some(name))),
                )
            };
            own.by_task().zip(self.tasks()).map(in_units).collect()
        })))
    }

    fn mixed_for_estimates(&self) -> Result<&mtrl_mixed::Model, Unsuited> {
        self.check_dense("standard errors")?;
        self.body.mixed().ok_or(Unsuited::NoStandardErrors(self.settings.model))
    }

    /// The scores that effects are reported for.
    fn reported_scores(&self) -> std::ops::Range<usize> {
        usize::from(self.n_scores() > 1)..self.n_scores()
    }

    /// One `comparison` of score `k`, unshrunk if the fit could tell it so.
    fn contrast<'a>(
        &self,
        model: &'a mtrl_mixed::Model,
        reference: &[f64],
        comparison: &Comparison,
        k: usize,
    ) -> Contrast<'a> {
        let contrast = match comparison.change {
            None => model.contrast(None, reference, k),
            Some(Change { feature, from, to }) => {
                // Far from the data, a difference would lose its digits to the other columns' sizes.
                let row = |cell: f64| {
                    Vec::from_iter(
                        (0..reference.len()).map(|j| if j == feature { cell } else { 0.0 }),
                    )
                };
                model.contrast(Some(&row(from)), &row(to), k)
            }
        };
        match self
            .findings
            .answers
            .get(k)
            .and_then(|all| Some(&all.answers[all.find(comparison.place)?]))
        {
            Some(answer) => contrast.answered(answer),
            None => contrast,
        }
    }

    /// The effects, and the names of those that are shrunk. A multiclass model's are against its first class.
    fn effects(
        &self,
        model: &mtrl_mixed::Model,
        comparisons: &[Comparison],
    ) -> (Vec<Effect>, Vec<String>) {
        let (scale, reference) = (self.encoding.target.scale(), reference_row(&self.encoding));
        let sparse: Vec<HashMap<usize, Population>> =
            (0..self.n_scores()).map(|k| model.sparse_slopes(k)).collect();
        let population = |comparison: &Comparison, k: usize| {
            let slope = comparison
                .change
                .filter(|own| own.to - own.from == 1.0)
                .and_then(|own| sparse[k].get(&own.feature));
            slope
                .copied()
                .unwrap_or_else(|| self.contrast(model, &reference, comparison, k).population)
        };
        let (mut effects, mut is_shrunk) = (Vec::new(), vec![false; comparisons.len()]);
        for k in self.reported_scores() {
            for (comparison, is_shrunk) in comparisons.iter().zip(&mut is_shrunk) {
                let (own, first) =
                    (population(comparison, k), (k > 0).then(|| population(comparison, 0)));
                let found =
                    comparison.in_units(less(own.estimate, first.map(|own| own.estimate)), scale);
                let spread = own.task_deviation.hypot(first.map_or(0.0, |own| own.task_deviation));
                let spread =
                    if spread > ROUNDING * own.estimate.standard_error { spread } else { 0.0 };
                *is_shrunk |= own.shrinkage > SHRUNK
                    && comparison.change.is_some()
                    && !self.findings.separated.contains(&comparison.place);
                let class = first.map(|_| self.encoding.target.classes()[k].clone());
                let task_sd = finite(finite(spread * scale.scale) / comparison.step);
                effects
                    .push(Effect { task_sd, ..Effect::new(comparison.name.clone(), class, found) });
            }
        }
        (
            effects,
            comparisons
                .iter()
                .zip(is_shrunk)
                .filter(|own| own.1)
                .map(|own| own.0.name.clone())
                .collect(),
        )
    }

    /// That of a single score's `effects`, if the rows identify them all.
    fn covariance(&self, effects: &[Effect]) -> Option<Vec<Vec<f64>>> {
        let [answers] = &self.findings.answers[..] else { return None };
        let correlations = answers
            .correlations
            .as_ref()
            .filter(|_| (0..effects.len()).all(|i| answers.find(i) == Some(i)))?;
        let entry = |i: usize, j: usize| {
            finite(
                finite(correlations[(i, j)] * effects[i].standard_error)
                    * effects[j].standard_error,
            )
        };
        Some(
            (0..effects.len()).map(|i| (0..effects.len()).map(|j| entry(i, j)).collect()).collect(),
        )
    }

    fn remarks(
        &self,
        model: &mtrl_mixed::Model,
        shrunk: &[String],
        separated: &[String],
    ) -> Vec<String> {
        let features = self.encoding.features.iter().enumerate();
        let within: Vec<&String> =
            features.filter(|(j, _)| model.has_task_mean(*j)).map(|(_, own)| &own.name).collect();
        let remarks = [
            (!separated.is_empty()).then(|| sentence(&Notice::Separation { effects: separated.to_vec() }.to_string())),
            (!within.is_empty()).then(|| {
                format!(
                    "The effects of {} are those within a task. The tasks' means of these columns go \
                     with their intercepts, so each mean has a term of its own; lme4 would blend the \
                     two unless you added the means to its formula.",
                    quoted(&within)
                )
            }),
            (!shrunk.is_empty()).then(|| {
                format!(
                    "The rows do not tell the effects of {} by themselves, so those estimates are shrunk towards zero, \
                     as random effects are.",
                    quoted(shrunk)
                )
            }),
            model.spec().response.task_noise_for(NoiseRole::Noise).map(|_| {
                "Each task has a noise level of its own, so quiet tasks count for more than in lme4. \
                 The noise shown is that of all the rows together."
                    .into()
            }),
            (!self.encoding.units.is_empty()).then(|| {
                "The targets have their own units, so these are in each target's standard deviations, \
                 from its mean. Each task's own effects are in its own units."
                    .into()
            }),
        ];
        remarks.into_iter().flatten().collect()
    }
}
