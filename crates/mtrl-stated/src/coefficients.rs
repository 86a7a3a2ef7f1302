//! A stated model's coefficients: those that a reader is shown, and each task's own.

use mtrl_family::Support;
use mtrl_mixed::Estimate;
use mtrl_spec::{Block, Grouping};

use crate::study::Stated;

const INTERCEPT: &str = "intercept";

impl Stated<'_> {
    /// The places of the coefficients that a reader is shown. Ordered classes have cut points in place of an
    /// intercept.
    pub fn shown(self) -> Vec<usize> {
        let is_shown = |place: &usize| {
            !self.study.inference.aliased.contains(place)
                && Some(*place) != self.absorbed_intercept()
        };
        (0..self.study.coefficients.len()).filter(is_shown).collect()
    }

    fn absorbed_intercept(self) -> Option<usize> {
        self.study
            .find(INTERCEPT, 0)
            .filter(|_| self.spec.response.likelihood.support() == Support::OrderedClasses)
    }

    /// The coefficient at `place`.
    pub fn estimate_of(self, place: usize) -> Estimate {
        self.study.inference.estimate(&Vec::from_iter((0..=place).map(|j| f64::from(j == place))))
    }

    /// The cut points of ordered classes, for a score that has no intercept.
    pub fn cut_points(self) -> Vec<Estimate> {
        let (inference, intercept) = (&self.study.inference, self.absorbed_intercept());
        let cut = |place: usize| {
            inference.estimate(&Vec::from_iter(
                (0..=place).map(|j| f64::from(j == place) - f64::from(Some(j) == intercept)),
            ))
        };
        (self.study.coefficients.len()..inference.coefficients.len())
            .filter(|_| intercept.is_some())
            .map(cut)
            .collect()
    }

    /// The names of the columns that [`Stated::coefficients`] weighs: the fixed ones, any more that vary by task,
    /// the offsets, and the levels of the other groupings.
    pub fn column_names(self) -> Vec<String> {
        let mut names = self.own_names();
        let features = &self.encoding.features;
        names.extend(
            self.spec
                .response
                .offsets
                .iter()
                .filter_map(|part| Some(features.get(part.input())?.name.clone())),
        );
        for (part, term) in self
            .study
            .random
            .iter()
            .zip(&self.spec.random)
            .filter(|(_, term)| term.blocks == [Block::Constant])
        {
            if let Some(feature) = if let Grouping::Category { input, .. } = term.grouping {
                features.get(input)
            } else {
                None
            } {
                names.extend(feature.levels.iter().map(|level| format!("{}={level}", part.group)));
            }
        }
        names
    }

    fn own_names(self) -> Vec<String> {
        let by_task = self
            .study
            .random
            .iter()
            .zip(&self.spec.random)
            .filter(|(_, term)| term.grouping == Grouping::Task);
        let all = self
            .study
            .coefficients
            .iter()
            .map(|own| &own.name)
            .chain(by_task.flat_map(|(part, _)| &part.effects));
        let mut seen = std::collections::HashSet::from([INTERCEPT]);
        all.filter(|name| seen.insert(name)).cloned().collect()
    }

    /// The intercept and the weights of one `score`, with a task's conditional modes as lme4's `coef` has them. If
    /// another grouping has slopes there are none, and its name is returned.
    pub fn coefficients(
        self,
        task: Option<usize>,
        score: usize,
    ) -> Result<(f64, Vec<f64>), String> {
        let (study, names) = (self.study, self.own_names());
        let places: std::collections::HashMap<&str, usize> =
            [INTERCEPT].into_iter().chain(names.iter().map(String::as_str)).zip(0..).collect();
        let mut weights = vec![0.0; places.len()];
        for place in
            self.shown().into_iter().filter(|place| study.coefficients[*place].score == score)
        {
            weights[places[study.coefficients[place].name.as_str()]] =
                study.inference.coefficients[place];
        }
        weights.extend(self.spec.response.offsets.iter().map(|_| 1.0));
        for own in study.levels.iter().filter(|own| own.score == score) {
            let (term, part) = (&self.spec.random[own.term], &study.random[own.term]);
            match term.grouping {
                Grouping::Task => {
                    let deviations = task.map_or(&[][..], |task| own.deviations.row(task));
                    part.effects
                        .iter()
                        .zip(deviations)
                        .for_each(|(name, deviation)| weights[places[name.as_str()]] += deviation);
                }
                _ if term.blocks == [Block::Constant] => weights.extend(own.deviations.values()),
                _ => return Err(part.group.clone()),
            }
        }
        Ok((weights.remove(0), weights))
    }
}
