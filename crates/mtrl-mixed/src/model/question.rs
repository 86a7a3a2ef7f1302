//! What is asked of a fit, and what it answers.

use mtrl_linalg::Matrix;

use super::summary::Estimate;

/// An effect on the population's score.
#[derive(Debug, Clone, PartialEq)]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum Question {
    /// The score of this row of inputs. Where it has an unseen level, that of the levels' whole population.
    Score(Vec<f64>),
    /// The change as the cell `input` goes `from` one value `to` another.
    Change { input: usize, from: f64, to: f64 },
}

/// One effect, unshrunk.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Answer {
    /// The question's place among those that were asked.
    pub question: usize,
    /// The estimate.
    pub estimate: Estimate,
    /// The part of its variance that no task's own rows can make up for.
    pub common_variance: f64,
    /// The share of what a task's rows show of its own effect that could as well be another grouping's.
    pub confounding: f64,
}

/// The answers for one score. A question has none unless the rows identify its effect.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Answers {
    /// In the order of the questions.
    pub answers: Vec<Answer>,
    /// The correlations of their estimates, unless there are too many.
    pub correlations: Option<Matrix>,
}

impl Answers {
    /// The place of the answer to a `question`.
    pub fn find(&self, question: usize) -> Option<usize> {
        self.answers.binary_search_by_key(&question, |own| own.question).ok()
    }

    /// Keeps the answers to the questions that `is_kept` picks.
    pub fn retain(&mut self, is_kept: impl Fn(usize) -> bool) {
        let kept: Vec<usize> =
            (0..self.answers.len()).filter(|k| is_kept(self.answers[*k].question)).collect();
        self.answers = kept.iter().map(|k| self.answers[*k]).collect();
        self.correlations = self
            .correlations
            .take()
            .map(|all| Matrix::from_fn(kept.len(), kept.len(), |i, j| all[(kept[i], kept[j])]));
    }

    /// Whether answers that were read from a file are in order and in range.
    pub fn is_sound(&self) -> bool {
        let is_in_range = |Answer { estimate, common_variance, confounding, .. }: &Answer| {
            estimate.value.is_finite()
                && estimate.freedom >= 1.0
                && [estimate.standard_error, *common_variance]
                    .iter()
                    .all(|own| (0.0..f64::INFINITY).contains(own))
                && (0.0..=1.0).contains(confounding)
        };
        self.answers.is_sorted_by(|a, b| a.question < b.question)
            && self.answers.iter().all(is_in_range)
            && self
                .correlations
                .iter()
                .all(|own| [own.n_rows(), own.n_columns()] == [self.answers.len(); 2])
    }
}
