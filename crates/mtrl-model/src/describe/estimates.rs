//! A chosen model's effects with their uncertainty, in the table's own units.

use mtrl_frame::{Scale, finite, quoted};
use mtrl_mixed::{Contrast, Estimate};
use mtrl_spec::{BLANK, NoiseRole, UNSEEN};

use super::effects::{Category, Effect, Estimates, GroupEffects, TaskEffect};
use crate::error::{Error, Unsuited};
use crate::model::Model;

/// A spread between tasks below this share of the standard error comes from rounding.
const ROUNDING: f64 = 1e-9;
/// A category with more levels is described by its spread alone.
const MOST_LISTED_LEVELS: usize = 32;
/// An estimate is called shrunk once the prior has drawn it this share of the way to zero.
const SHRUNK: f64 = 0.1;

/// An effect as the difference between two rows of inputs.
struct Comparison {
    name: String,
    /// The feature that differs, and its value on each row. With none it is the intercept.
    change: Option<(usize, f64, f64)>,
    /// The change of the feature in the table's units.
    step: f64,
}

/// A contrast of one score or, in a multiclass model, of one score less that of the first.
struct Difference<'a> {
    own: Contrast<'a>,
    first: Option<Contrast<'a>>,
}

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
        if let Some(stated) = self.stated() {
            return Ok(self.stated_estimates(stated));
        }
        let model = self.mixed_for_estimates()?;
        let unit = self.encoding.target.scale().scale;
        let category = |(j, feature): (usize, &mtrl_frame::Feature)| {
            let sd = finite(model.category_deviation(j)? * unit);
            Some(Category { column: feature.name.clone(), levels: feature.levels.len(), sd })
        };
        let [plain, blanks] = match self.is_linear() {
            true => [self.comparisons(), self.blank_comparisons(model)],
            false => Default::default(),
        };
        let (effects, shrunk) = self.effects(model, &plain);
        Ok(Estimates {
            effects,
            blanks: self.effects(model, &blanks).0,
            categories: self.encoding.features.iter().enumerate().filter_map(category).collect(),
            noise_sd: model.likelihood().noise_deviation().map(|own| finite(own * unit)),
            parameters: model.likelihood().describe().into_iter().collect(),
            ratio: self.ratio(),
            notes: if self.is_linear() {
                self.remarks(model, &shrunk)
            } else {
                vec![Unsuited::NoEffects.to_string()]
            },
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
        let (model, reference) = (self.mixed_for_estimates()?, self.reference_row());
        let of_score = move |k: usize| self.comparisons().into_iter().map(move |own| (k, own));
        Ok(Box::new(self.reported_scores().flat_map(of_score).map(move |(k, comparison)| {
            let Difference { own, first } = difference(model, &reference, &comparison, k);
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
        self.body.mixed().ok_or(Unsuited::NoStandardErrors(self.settings.model))
    }

    /// The scores that effects are reported for.
    fn reported_scores(&self) -> std::ops::Range<usize> {
        usize::from(self.n_scores() > 1)..self.n_scores()
    }

    /// The row that the intercept is the score of: every number zero, each small category at its first
    /// level, and each large one at the population's effect.
    fn reference_row(&self) -> Vec<f64> {
        self.encoding.row(|feature| match feature.levels.len() {
            0 => feature.scales[0].apply(0.0),
            1..=MOST_LISTED_LEVELS => feature.ordered()[0] as f64,
            _ => UNSEEN,
        })
    }

    fn comparisons(&self) -> Vec<Comparison> {
        let mut all = vec![Comparison { name: "intercept".into(), change: None, step: 1.0 }];
        for (j, feature) in self.encoding.features.iter().enumerate() {
            let step = feature.scales[0].scale;
            match feature.levels.len() {
                0 if step > 0.0 => all.push(Comparison {
                    name: feature.name.clone(),
                    change: Some((j, 0.0, 1.0)),
                    step,
                }),
                2..=MOST_LISTED_LEVELS => {
                    let order = feature.ordered();
                    all.extend(order[1..].iter().map(|level| Comparison {
                        name: format!("{}={}", feature.name, feature.levels[*level]),
                        change: Some((j, order[0] as f64, *level as f64)),
                        step: 1.0,
                    }))
                }
                _ => {}
            }
        }
        all
    }

    fn blank_comparisons(&self, model: &mtrl_mixed::Model) -> Vec<Comparison> {
        let features =
            self.encoding.features.iter().enumerate().filter(|(j, _)| model.has_blank_effect(*j));
        let comparison = |(j, feature): (usize, &mtrl_frame::Feature)| {
            let mean =
                if feature.is_category() { UNSEEN } else { feature.scales[0].apply(f64::NAN) };
            Comparison { name: feature.name.clone(), change: Some((j, mean, BLANK)), step: 1.0 }
        };
        features.map(comparison).collect()
    }

    /// The effects, and the names of those that are shrunk.
    fn effects(
        &self,
        model: &mtrl_mixed::Model,
        comparisons: &[Comparison],
    ) -> (Vec<Effect>, Vec<String>) {
        let (scale, reference) = (self.encoding.target.scale(), self.reference_row());
        let (mut effects, mut shrunk) = (Vec::new(), Vec::new());
        for k in self.reported_scores() {
            for comparison in comparisons {
                let Difference { own, first } = difference(model, &reference, comparison, k);
                let found = comparison
                    .in_units(less(own.estimate, first.as_ref().map(|own| own.estimate)), scale);
                let spread =
                    own.task_deviation.hypot(first.as_ref().map_or(0.0, |own| own.task_deviation));
                let spread =
                    if spread > ROUNDING * own.estimate.standard_error { spread } else { 0.0 };
                if own.shrinkage > SHRUNK
                    && comparison.change.is_some()
                    && !shrunk.contains(&comparison.name)
                {
                    shrunk.push(comparison.name.clone());
                }
                let class = first.map(|_| self.encoding.target.classes()[k].clone());
                let task_sd = finite(finite(spread * scale.scale) / comparison.step);
                effects
                    .push(Effect { task_sd, ..Effect::new(comparison.name.clone(), class, found) });
            }
        }
        (effects, shrunk)
    }

    fn remarks(&self, model: &mtrl_mixed::Model, shrunk: &[String]) -> Vec<String> {
        let features = self.encoding.features.iter().enumerate();
        let within: Vec<&String> =
            features.filter(|(j, _)| model.has_task_mean(*j)).map(|(_, own)| &own.name).collect();
        let remarks = [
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
                    "The estimates of {} are shrunk towards zero by more than a tenth, as random \
                     effects are. As fixed effects in the same model they would be less certain, and as a rule larger.",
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

fn difference<'a>(
    model: &'a mtrl_mixed::Model,
    reference: &[f64],
    comparison: &Comparison,
    k: usize,
) -> Difference<'a> {
    let (mut from, mut to) = (reference.to_vec(), reference.to_vec());
    if let Some((j, before, after)) = comparison.change {
        // Far from the data, a difference would lose its digits to the other columns' sizes.
        from.fill(0.0);
        to.fill(0.0);
        (from[j], to[j]) = (before, after);
    }
    let contrast = |k| model.contrast(comparison.change.map(|_| &from[..]), &to, k);
    Difference { own: contrast(k), first: (k > 0).then(|| contrast(0)) }
}
