//! The rules that act between the sweeps of one fit, in the order in which they are asked.

use mtrl_mixed::{Error, Fitter, Policy, Stage, Step};
use mtrl_spec::Spec;

use crate::options::Options;
use crate::rules::noise::Noise;
use crate::rules::rank::Rank;
use crate::rules::rule::{Moment, Rule};
use crate::rules::slopes::Slopes;
use crate::rules::task_means::TaskMeans;

pub(super) struct Selection<'a> {
    options: &'a Options,
    rules: Vec<Box<dyn Rule>>,
}

impl<'a> Selection<'a> {
    /// For a fit that is final. A new rule belongs here.
    pub fn complete(spec: &Spec, options: &'a Options) -> Self {
        let rules: Vec<Box<dyn Rule>> = vec![
            Box::new(Rank::new(spec, options)),
            Box::new(Slopes::default()),
            Box::new(TaskMeans),
            Box::new(Noise::new(spec, options)),
        ];
        Self { options, rules }
    }

    /// For the fits of `auto` that will get more terms. Only rules that those terms depend on are asked.
    pub fn provisional(rank: Rank, options: &'a Options) -> Self {
        Self { options, rules: vec![Box::new(rank), Box::new(TaskMeans)] }
    }
}

impl Policy for Selection<'_> {
    fn revise(
        &mut self,
        fitter: &mut Fitter<'_>,
        step: &Step,
        stage: Stage,
    ) -> Result<bool, Error> {
        if stage == Stage::Early {
            return Ok(false);
        }
        let mut moment = Moment {
            options: self.options,
            step,
            stage,
            is_amended: false,
            are_others_decided: true,
        };
        if let Some(rule) = self.rules.iter_mut().find(|rule| rule.is_on_trial()) {
            return rule.apply(fitter, &moment);
        }
        for rule in &mut self.rules {
            moment.is_amended |= rule.apply(fitter, &moment)?;
            moment.are_others_decided &= rule.is_decided();
        }
        Ok(moment.is_amended)
    }

    fn is_final(&self) -> bool {
        self.rules.iter().all(|rule| rule.is_decided())
    }
}
