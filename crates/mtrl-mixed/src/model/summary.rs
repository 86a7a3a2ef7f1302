//! What a model has learned, in the units of its inputs.

use mtrl_family::{Normal, f_tail, t_quantile};
use mtrl_linalg::{Matrix, axpy, dot};
use mtrl_spec::{BLANK, Block, TermId};

use super::fitted::Model;

/// A linear function of a row of inputs that has no blank cell and no unseen level.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Linear {
    /// The constant term.
    pub intercept: f64,
    /// For each input, a number's slope or each level's effect. Those that are absent are zero.
    pub weights: Vec<Vec<f64>>,
}

impl Linear {
    fn add(&mut self, input: usize, level: usize, weight: f64) {
        let own = &mut self.weights[input];
        own.resize(own.len().max(level + 1), 0.0);
        own[level] += weight;
    }

    fn add_block(&mut self, block: &Block, coefficients: &[f64]) {
        match block {
            Block::Constant => self.intercept += coefficients[0],
            Block::Line { input, .. } if *input >= self.weights.len() => {}
            Block::Line { input, centre, slope } => {
                self.add(*input, 0, slope * coefficients[0]);
                self.intercept -= centre * slope * coefficients[0];
            }
            Block::Levels { input, first, shares } => {
                (*first..).zip(coefficients).for_each(|(level, own)| self.add(*input, level, *own));
                self.intercept -= dot(shares, coefficients);
            }
            Block::Lines { inputs, centres, slopes } => {
                for (j, coefficient) in coefficients.chunks(1).enumerate() {
                    self.add_block(
                        &Block::Line { input: inputs[j], centre: centres[j], slope: slopes[j] },
                        coefficient,
                    );
                }
            }
            Block::Mixture { inputs, centres, weights } => {
                let slopes = weights.apply(coefficients);
                inputs.iter().zip(&slopes).for_each(|(input, slope)| self.add(*input, 0, *slope));
                self.intercept -= dot(centres, &slopes);
            }
            Block::Blank { .. } | Block::Curve { .. } | Block::Span { .. } | Block::Sum(_) => {}
        }
    }
}

impl Model {
    /// The posterior mean of one of a task's scores, as a linear function. The effect of the task's
    /// means is part of its intercept.
    pub fn linear(&self, task: Option<usize>, score: usize) -> Linear {
        let (design, mean, stored) = (&self.design, &self.shared.means[score], self.stored(task));
        let zeros = vec![0.0; design.head_width()];
        let head = stored.map_or(&zeros[..], |task| task.head(score));

        let mut linear = self.linear_of_head(head);
        for placed in design.row_blocks() {
            linear.add_block(&placed.block, &mean.dense[placed.columns.clone()]);
        }
        for (placed, coefficients) in design.sparse.iter().zip(&mean.sparse) {
            linear.add_block(&placed.block.written_out(), coefficients);
        }
        let task_means = stored.map_or(&self.shared.population_means[..], |task| task.means);
        linear.intercept +=
            design.centre + dot(&mean.dense[design.task_mean_columns.clone()], task_means);
        linear
    }

    /// What one score's `head` adds to the shared mean.
    pub fn linear_of_head(&self, head: &[f64]) -> Linear {
        let mut linear = self.combine_atoms(&head[self.design.code_entries()]);
        for placed in &self.design.heads {
            let deviation = placed.variance.value.sqrt();
            linear.add_block(
                &placed.block,
                &Vec::from_iter(head[placed.columns.clone()].iter().map(|x| x * deviation)),
            );
        }
        linear
    }

    /// Each atom's feature, as a linear function.
    pub fn atoms(&self) -> Vec<Linear> {
        Matrix::identity(self.rank()).rows().iter().map(|code| self.combine_atoms(code)).collect()
    }

    /// The sum of the atoms, each times its entry of `code`.
    fn combine_atoms(&self, code: &[f64]) -> Linear {
        let mut linear = Linear { intercept: 0.0, weights: vec![Vec::new(); self.n_inputs()] };
        if let Some((term, factor)) = self.spec().dictionary() {
            let mut sum = vec![0.0; factor.atoms.n_columns()];
            factor.atoms.rows().accumulate(code, &mut sum);
            term.columns().for_each(|(block, entries)| linear.add_block(block, &sum[entries]));
        }
        linear
    }

    /// The standard deviation of the effects of a category's levels, if `input` is one that has any.
    pub fn category_deviation(&self, input: usize) -> Option<f64> {
        self.category_spreads(&vec![BLANK; self.n_inputs()])
            .find(|own| own.0 == input && own.1.variance > 0.0)
            .map(|own| own.1.variance.sqrt())
    }

    /// The posterior of a `task`'s coefficients on the columns of one `term` of [`Spec::random`](mtrl_spec::Spec::random).
    pub fn own_effects(&self, task: usize, term: usize, score: usize) -> Vec<Normal> {
        let (mut predictor, stored) = (self.predictor(), self.stored(Some(task)));
        let (reduction, own) = (&predictor.factorise(Some(task))[score], &self.spec().random[term]);
        let first = self
            .design
            .heads
            .iter()
            .find(|placed| placed.term == TermId::Random(term))
            .map_or(0, |placed| placed.columns.start);
        let loadings = own.loadings();
        let effect = |loadings: &[f64]| {
            let mut weights = vec![0.0; self.design.head_width()];
            axpy(1.0, loadings, &mut weights[first..]);
            let unseen = Normal { mean: 0.0, variance: dot(&weights, &weights) };
            stored.map_or(unseen, |task| Normal {
                mean: dot(task.head(score), &weights),
                variance: reduction.variance(&weights),
            })
        };
        loadings.rows().iter().map(effect).collect()
    }

    /// Whether a blank cell of `input` has an effect of its own.
    pub fn has_blank_effect(&self, input: usize) -> bool {
        self.design.dense.iter().any(|term| term.block == Block::Blank { input })
    }

    /// Whether the task means of `input` have an effect, so that its own is the one within tasks.
    pub fn has_task_mean(&self, input: usize) -> bool {
        self.spec().fixed.iter().any(|term| term.is_task_mean && term.block.input() == Some(input))
    }
}

/// An estimate with its uncertainty.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Estimate {
    /// The posterior mean.
    pub value: f64,
    /// The posterior standard deviation.
    pub standard_error: f64,
    /// The degrees of freedom behind that.
    pub freedom: f64,
}

impl Estimate {
    /// The value in standard errors.
    pub fn statistic(&self) -> f64 {
        if self.value == 0.0 {
            0.0
        } else {
            (self.value / self.standard_error).clamp(f64::MIN, f64::MAX)
        }
    }

    /// The two-sided probability of so large a statistic, if the truth is zero.
    pub fn p_value(&self) -> f64 {
        f_tail(self.statistic().powi(2), 1.0, self.freedom)
    }

    /// Student's interval with probability `level`.
    pub fn interval(&self, level: f64) -> [f64; 2] {
        let reach = self.standard_error * t_quantile(0.5 + 0.5 * level, self.freedom);
        [self.value - reach, self.value + reach]
    }
}
