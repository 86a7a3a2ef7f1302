//! One prediction, from a row of inputs in standard units to the table's own.

use mtrl_data::Place;
use mtrl_mixed::{BLANK, Predictor};

use crate::body::Body;
use crate::family::TargetKind;
use crate::scale::Scale;
use crate::target::Target;
use crate::{Error, Family, LossKind, Model};

/// A task as a model knows it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Head {
    /// Its place among the model's tasks, if it has one.
    pub index: Option<usize>,
    pub scale: Scale,
}

/// What is asked about one row.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Question<'a> {
    pub head: Head,
    pub inputs: &'a [f64],
    /// The probability of the interval, if one is wanted.
    pub coverage: Option<f64>,
    pub weight: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Answer {
    /// A number, an expected count, a two-class score, or the index of the likeliest of many classes.
    pub score: f64,
    /// Of the positive class, or of a success.
    pub probability: Option<f64>,
    pub interval: Option<[f64; 2]>,
    /// Whether an expected count is over ten times the median rate.
    pub is_vague: bool,
}

/// Answers question after question. It is quickest when those about one task come together.
pub(crate) struct Answerer<'a> {
    model: &'a Model,
    predictor: Option<Predictor<'a>>,
    /// After an answer about many classes, the probability of each.
    pub probabilities: Vec<f64>,
}

impl Model {
    pub(crate) fn head(&self, name: &str) -> Head {
        let index = self.task_index(name);
        Head { index, scale: self.encoding.target_scale(index.map(|t| self.tasks()[t].as_str())) }
    }

    pub(crate) fn answerer(&self) -> Answerer<'_> {
        Answerer {
            model: self,
            predictor: self.body.as_mixed().map(|own| own.predictor()),
            probabilities: Vec::new(),
        }
    }

    /// Whether predictions come with the probability of the positive class, or of a success.
    pub fn has_probabilities(&self) -> bool {
        self.loss() == LossKind::Logistic || self.loss().target() == TargetKind::Successes
    }

    /// Whether predictions can come with intervals.
    pub(crate) fn has_intervals(&self) -> bool {
        let knows_uncertainty =
            self.body.as_mixed().is_some() || self.settings.model == Family::Hierarchical;
        knows_uncertainty && !self.encoding.target.is_labelled()
    }

    /// Whether a row's weight narrows its interval.
    pub(crate) fn weighs_noise(&self) -> bool {
        self.body.as_mixed().is_some() && matches!(self.encoding.target, Target::Number(_))
    }
}

impl Answerer<'_> {
    /// The answer, or an error at `place` if it overflows.
    pub fn answer(
        &mut self,
        question: Question<'_>,
        place: impl Fn() -> Place,
    ) -> Result<Answer, Error> {
        let mut answer = self.in_standard_units(question);
        let scale = question.head.scale;
        answer.score = scale.invert(answer.score);
        answer.interval = answer.interval.map(|ends| ends.map(|end| scale.invert(end)));
        let ends = answer.interval.into_iter().flatten();
        let mut all = ends
            .chain(answer.probability)
            .chain([answer.score])
            .chain(self.probabilities.iter().copied());
        if all.any(f64::is_nan) { Err(overflow(place())) } else { Ok(answer) }
    }

    fn in_standard_units(&mut self, question: Question<'_>) -> Answer {
        let (Question { head, inputs, coverage, weight }, model) = (question, self.model);
        let Some(predictor) = &mut self.predictor else {
            let Body::Heads(learned) = &model.body else { return Answer::default() };
            let interval = |level| {
                learned.interval(head.index, inputs, level).map_or([f64::NAN; 2], Into::into)
            };
            return Answer {
                score: learned.score(head.index, inputs),
                probability: learned.probability(head.index, inputs),
                interval: coverage.map(interval),
                is_vague: false,
            };
        };
        let kind = model.loss().target();
        if kind == TargetKind::Number && coverage.is_none() {
            return Answer {
                score: predictor.locate(head.index, inputs)[0].mean,
                ..Answer::default()
            };
        }
        let score = predictor.forecast(head.index, inputs)[0];
        if !(score.mean.is_finite() && score.variance.is_finite()) {
            return Answer { score: f64::NAN, ..Answer::default() };
        }
        let interval = coverage.and_then(|level| predictor.interval(level, weight));
        let is_vague = kind == TargetKind::Count && 0.5 * score.variance > std::f64::consts::LN_10;
        let expectations = predictor.expectations();
        let (score, probability) = match kind {
            TargetKind::Number | TargetKind::Count => (expectations[0], None),
            TargetKind::TwoClasses => (score.mean, Some(expectations[0])),
            TargetKind::Successes => {
                let trials =
                    inputs.last().filter(|trials| model.encoding.has_size() && **trials != BLANK);
                (expectations[0] * trials.unwrap_or(&1.0), Some(expectations[0]))
            }
            TargetKind::OrderedClasses | TargetKind::Classes => {
                self.probabilities.clear();
                self.probabilities.extend_from_slice(expectations);
                let likelier = |best: usize, k: usize| {
                    if expectations[k] > expectations[best] { k } else { best }
                };
                ((0..expectations.len()).fold(0, likelier) as f64, None)
            }
        };
        Answer { score, probability, interval, is_vague }
    }
}

pub(crate) fn overflow(place: Place) -> Error {
    Error::Data(format!("{place}: the values are too large for this model to give a result"))
}
