//! One prediction, from a row of inputs in standard units to the table's own.

use mtrl_data::Place;
use mtrl_family::Support;
use mtrl_frame::{Bounds, Scale};
use mtrl_mixed::Predictor;
use mtrl_opt::Learned;

use super::engines::Body;
use crate::error::Error;

/// A task as a model knows it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Head {
    /// Its place among the model's tasks, if it has one.
    pub index: Option<usize>,
    pub scale: Scale,
    pub bounds: Bounds,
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
    pub interval: Option<[f64; 2]>,
    /// Whether an expected count is over ten times the median rate.
    pub is_vague: bool,
}

/// Answers question after question. It is quickest when those about one task come together.
pub(crate) struct Answerer<'a> {
    engine: Engine<'a>,
    /// The values that the loss takes the targets to have.
    support: Support,
    /// After an answer: the probability of the positive class or of a success, or that of each of many
    /// classes. It is empty if the loss gives none.
    pub probabilities: Vec<f64>,
}

enum Engine<'a> {
    Heads(&'a Learned),
    Mixed(Box<Predictor<'a>>),
}

impl<'a> Answerer<'a> {
    pub fn new(body: &'a Body, support: Support) -> Self {
        let engine = match body {
            Body::Heads(learned) => Engine::Heads(learned),
            Body::Mixed(model) => Engine::Mixed(model.predictor().into()),
        };
        Self { engine, support, probabilities: Vec::new() }
    }

    /// The answer, or an error at `place` if it overflows.
    pub fn answer(
        &mut self,
        question: Question<'_>,
        place: impl Fn() -> Place,
    ) -> Result<Answer, Error> {
        self.probabilities.clear();
        let (mut answer, Head { scale, bounds, .. }) =
            (self.in_standard_units(question), question.head);
        let in_units = |value: f64| bounds.cut(scale.invert(value));
        answer.score = in_units(answer.score);
        answer.interval = answer.interval.map(|ends| ends.map(in_units));
        let mut all =
            answer.interval.iter().flatten().chain([&answer.score]).chain(&self.probabilities);
        if all.any(|value| value.is_nan()) {
            Err(Error::Overflow { place: place() })
        } else {
            Ok(answer)
        }
    }

    fn in_standard_units(&mut self, question: Question<'_>) -> Answer {
        let Question { head, inputs, coverage, weight } = question;
        let only = |score| Answer { score, ..Answer::default() };
        let predictor = match &mut self.engine {
            Engine::Mixed(predictor) => predictor,
            Engine::Heads(learned) => {
                self.probabilities.extend(learned.probability(head.index, inputs));
                return only(learned.score(head.index, inputs));
            }
        };
        if self.support == Support::Number && coverage.is_none() {
            return only(predictor.locate(head.index, inputs)[0].mean);
        }
        let belief = predictor.forecast(head.index, inputs)[0];
        if !(belief.mean.is_finite() && belief.variance.is_finite()) {
            return only(f64::NAN);
        }
        let (interval, size) =
            (coverage.and_then(|level| predictor.interval(level, weight)), predictor.size());
        let is_vague =
            self.support == Support::Count && 0.5 * belief.variance > std::f64::consts::LN_10;
        let expectations = predictor.expectations();
        let likelier =
            |best: usize, k: usize| if expectations[k] > expectations[best] { k } else { best };
        let score = match self.support {
            Support::Number | Support::Count => {
                return Answer { score: expectations[0], interval, is_vague };
            }
            Support::TwoClasses => belief.mean,
            Support::Successes => expectations[0] * size,
            Support::OrderedClasses | Support::Classes => {
                (0..expectations.len()).fold(0, likelier) as f64
            }
        };
        self.probabilities.extend_from_slice(expectations);
        Answer { score, interval, is_vague }
    }
}
