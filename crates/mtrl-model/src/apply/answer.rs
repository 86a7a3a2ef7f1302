//! One prediction, from a row of inputs in standard units to the table's own.

use mtrl_data::{Place, SparseRows, Table};
use mtrl_family::{Normal, Support};
use mtrl_frame::{Bounds, Scale};
use mtrl_mixed::Predictor;
use mtrl_opt::Learned;
use mtrl_time::{Forecast, Timeline};
use mtrl_zeros::PairPredictor;

use crate::body::engines::Body;
use crate::error::Error;
use crate::model::Model;

/// A task as a model knows it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Head {
    /// Its place among the model's tasks, if it has one.
    pub index: Option<usize>,
    pub scale: Scale,
    pub bounds: Bounds,
}

impl Model {
    pub(crate) fn head(&self, name: &str) -> Head {
        let index = self.task_index(name);
        let scale = self.encoding.target_scale(index.map(|t| self.tasks()[t].as_str()));
        Head { index, scale, bounds: self.encoding.bounds }
    }
}

/// What is asked about one row.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Question<'a> {
    pub head: Head,
    pub inputs: &'a [f64],
    /// The probability of the interval, if one is wanted.
    pub coverage: Option<f64>,
    /// The probabilities of the quantiles that are wanted.
    pub quantiles: &'a [f64],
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

/// A change of a forecast's rate.
#[derive(Debug, Clone, Copy)]
struct Shift {
    factor: f64,
    addend: f64,
}

impl Shift {
    const NONE: Self = Self { factor: 1.0, addend: 0.0 };
}

/// Answers question after question. It is quickest when those about one task come together.
pub(crate) struct Answerer<'a> {
    model: &'a Model,
    engine: Engine<'a>,
    /// The values that the loss takes the targets to have.
    support: Support,
    /// After an answer: the probability of the positive class or of a success, or that of each of many
    /// classes. It is empty if the loss gives none.
    pub probabilities: Vec<f64>,
    /// After an answer, the quantiles that were asked for.
    pub quantiles: Vec<f64>,
}

enum Engine<'a> {
    Heads(&'a Learned),
    Mixed(Box<Predictor<'a>>),
    Pair(Box<PairPredictor<'a>>),
    Sparse(&'a mtrl_sparse::Model, Option<&'a SparseRows>),
}

impl<'a> Answerer<'a> {
    /// For questions about the rows of `table`.
    pub fn new(model: &'a Model, table: &'a Table) -> Self {
        let engine = match (&model.body, model.pair()) {
            (_, Some(pair)) => Engine::Pair(pair.predictor().into()),
            (Body::Heads(learned), _) => Engine::Heads(learned),
            (Body::Mixed(model), _) => Engine::Mixed(model.predictor().into()),
            (Body::Sparse(model), _) => Engine::Sparse(model, table.sparse().map(|rows| &**rows)),
        };
        Self {
            model,
            engine,
            support: model.loss().support(),
            probabilities: Vec::new(),
            quantiles: Vec::new(),
        }
    }

    /// The answer, or an error at `place` if it overflows.
    pub fn answer(
        &mut self,
        question: Question<'_>,
        place: impl Fn() -> Place,
    ) -> Result<Answer, Error> {
        let (timeline, Question { head, inputs, .. }) = (self.model.timeline.as_ref(), question);
        let ahead = timeline.and_then(|own| Some((own, own.forecast(head.index?, inputs)?)));
        let shift = ahead.as_ref().and_then(|own| self.across_fringe(own.0, question));
        self.probabilities.clear();
        self.quantiles.clear();
        // Quantiles are costly, so those that will have no share are left out.
        let is_alone = ahead.as_ref().is_some_and(|own| own.0.weight == 1.0);
        let asked = if is_alone {
            Question { coverage: None, quantiles: &[], ..question }
        } else {
            question
        };
        let (mut answer, Head { scale, bounds, .. }) = (self.in_standard_units(asked), head);
        answer.score = bounds.cut(scale.invert(answer.score) + bounds.shift);
        answer.interval = answer.interval.map(|ends| ends.map(|end| bounds.cut(scale.invert(end))));
        self.quantiles.iter_mut().for_each(|own| *own = bounds.cut(scale.invert(*own)));
        ahead.iter().for_each(|(timeline, forecast)| {
            self.look_ahead(timeline, forecast, shift.unwrap_or(Shift::NONE), question, &mut answer)
        });
        let mut all = answer
            .interval
            .iter()
            .flatten()
            .chain([&answer.score])
            .chain(&self.probabilities)
            .chain(&self.quantiles);
        if all.any(|value| value.is_nan()) {
            Err(Error::Overflow { place: place() })
        } else {
            Ok(answer)
        }
    }

    /// How the mixed model moves over any latest times that had too few rows for the process to learn from.
    fn across_fringe(&mut self, timeline: &Timeline, question: Question<'_>) -> Option<Shift> {
        let Question { head, inputs, .. } = question;
        // Where time is the only feature, the mixed model is too plain to follow.
        let has_others = self.model.encoding.features.len() > 1;
        let ends = timeline.across_fringe(head.index?, inputs).filter(|_| has_others)?;
        let [before, after] = ends.each_ref().map(|inputs| {
            let asked = Question { inputs, coverage: None, quantiles: &[], ..question };
            head.scale.invert(self.in_standard_units(asked).score)
        });
        let shift = match self.support {
            Support::Number => Shift { addend: after - before, ..Shift::NONE },
            _ => Shift { factor: after / before, ..Shift::NONE },
        };
        (shift.factor + shift.addend).is_finite().then_some(shift)
    }

    /// Gives the `forecast` of a process in time, after a `shift`, its share in an `answer`.
    fn look_ahead(
        &mut self,
        timeline: &Timeline,
        forecast: &Forecast,
        shift: Shift,
        question: Question<'_>,
        answer: &mut Answer,
    ) {
        let Question { head, inputs, coverage, quantiles, .. } = question;
        let (size, support) = (self.model.encoding.size_of(inputs), self.support);
        let blend = |rate: f64, other: f64| {
            let rate = shift.factor * rate + shift.addend;
            let own = match support {
                Support::Number => head.bounds.cut(rate),
                Support::Share | Support::Successes => size * rate.clamp(0.0, 1.0),
                _ => size * rate.max(0.0),
            };
            if timeline.weight == 1.0 {
                own
            } else {
                timeline.weight * own + (1.0 - timeline.weight) * other
            }
        };
        let quantile = |probability: f64, other: f64| {
            let value = blend(forecast.quantile(probability), other);
            if timeline.is_whole || matches!(support, Support::Count | Support::Successes) {
                value.round() + 0.0
            } else {
                value
            }
        };
        // No count is ruled out.
        let least = if support.has_log_link() {
            1e-3 * answer.score.min(size * timeline.forecaster.unit)
        } else {
            f64::MIN
        };
        answer.score = blend(forecast.mean(), answer.score).max(least);
        answer.is_vague &= timeline.weight < 0.5;
        let [lower, upper] = answer.interval.unwrap_or_default();
        answer.interval = coverage
            .map(|own| [quantile(0.5 - 0.5 * own, lower), quantile(0.5 + 0.5 * own, upper)]);
        self.quantiles.resize(quantiles.len(), 0.0);
        self.quantiles
            .iter_mut()
            .zip(quantiles)
            .for_each(|(own, probability)| *own = quantile(*probability, *own));
    }

    fn in_standard_units(&mut self, question: Question<'_>) -> Answer {
        let Question { head, inputs, coverage, quantiles, weight } = question;
        let only = |score| Answer { score, ..Answer::default() };
        let predictor = match &mut self.engine {
            Engine::Mixed(predictor) => predictor,
            Engine::Pair(predictor) => {
                let score = predictor.mean(head.index, inputs);
                if score.is_nan() {
                    return only(score);
                }
                self.quantiles.extend(quantiles.iter().filter_map(|own| predictor.quantile(*own)));
                return Answer {
                    interval: coverage.and_then(|level| predictor.interval(level)),
                    ..only(score)
                };
            }
            Engine::Sparse(model, rows) => {
                let scores = rows.map(|rows| model.scores(head.index, rows, inputs[0] as usize));
                let Some(scores) = scores.filter(|all| all.iter().all(Normal::is_finite)) else {
                    return only(f64::NAN);
                };
                let mut expectations = Vec::new();
                model.response.likelihood.expectations(&scores, 1.0, &mut expectations);
                return only(conclude(
                    self.support,
                    scores[0],
                    &expectations,
                    1.0,
                    &mut self.probabilities,
                ));
            }
            Engine::Heads(learned) => {
                self.probabilities.extend(learned.probability(head.index, inputs));
                return only(learned.score(head.index, inputs));
            }
        };
        if self.support == Support::Number && coverage.is_none() && quantiles.is_empty() {
            return only(predictor.locate(head.index, inputs)[0].mean);
        }
        let belief = predictor.forecast(head.index, inputs)[0];
        if !belief.is_finite() {
            return only(f64::NAN);
        }
        let (interval, size) =
            (coverage.and_then(|level| predictor.interval(level, weight)), predictor.size());
        self.quantiles.extend(quantiles.iter().filter_map(|own| predictor.quantile(*own, weight)));
        let is_vague =
            self.support == Support::Count && 0.5 * belief.variance > std::f64::consts::LN_10;
        let score =
            conclude(self.support, belief, predictor.expectations(), size, &mut self.probabilities);
        Answer { score, interval, is_vague }
    }
}

/// The [`Answer::score`] of a row with this first score and these `expectations`. Those that are `probabilities` are added there.
fn conclude(
    support: Support,
    first: Normal,
    expectations: &[f64],
    size: f64,
    probabilities: &mut Vec<f64>,
) -> f64 {
    let likelier =
        |best: usize, k: usize| if expectations[k] > expectations[best] { k } else { best };
    let score = match support {
        Support::Number | Support::Count | Support::Amount | Support::Share => {
            return expectations[0];
        }
        Support::TwoClasses => first.mean,
        Support::Successes => expectations[0] * size,
        Support::OrderedClasses | Support::Classes => {
            (0..expectations.len()).fold(0, likelier) as f64
        }
    };
    probabilities.extend_from_slice(expectations);
    score
}
