//! A multilayer network shared by all tasks, with a ridge head for each.
//!
//! Adam trains the layers and heads together on seeded minibatches for a planned number of epochs;
//! then every head is solved exactly. The fit counts as converged if the last epoch, at the smallest
//! steps, moved the objective by at most the tolerance, whose default here is 1e-3.

use mtrl_data::Tasks;
use mtrl_linalg::{Matrix, Random, Rows, View, axpy, dot};

use super::Learner;
use crate::error::{require, require_positive};
use crate::learned::{Layer, Representation, Rule};
use crate::loss::Smooth;
use crate::risk::Intercepts;
use crate::solve::adam::Adam;
use crate::solve::stages::{self, Staged};
use crate::solve::{Budget, Ending};
use crate::{Activation, Error, Fit, Learned, Options, Stop};

const MOST_UNITS: usize = 10_000;
const EPOCHS: usize = 40;
/// Small data gets more epochs, to reach this many steps.
const LEAST_STEPS: usize = 1500;

/// Scores ⟨cₜ, h(x)⟩, where h has hidden relu layers and then K linear outputs. It minimises
/// risk + λ/2 · (Σ‖weights of h‖² + (1/T) Σ‖cₜ‖²), and fits a new task by ridge on h.
/// An iteration is an epoch.
#[derive(Debug, Clone, PartialEq)]
pub struct Network {
    layers: Vec<usize>,
    rank: usize,
    penalty: f64,
}

impl Network {
    /// Hidden layers of the given widths, K = `rank` and λ = `penalty`.
    pub fn new(layers: &[usize], rank: usize, penalty: f64) -> Self {
        Self { layers: layers.to_vec(), rank, penalty }
    }
}

impl Learner for Network {
    fn fit_from(
        &self,
        tasks: &Tasks,
        options: &Options,
        _start: Option<&Learned>,
    ) -> Result<Fit, Error> {
        options.require_smooth()?;
        require_positive("the penalty", self.penalty)?;
        let allowed = format!("from 1 to {MOST_UNITS}");
        require((1..=MOST_UNITS).contains(&self.rank), "the rank", self.rank, &allowed)?;
        self.layers.iter().try_for_each(|width| {
            require((1..=MOST_UNITS).contains(width), "a layer's width", width, &allowed)
        })?;
        let options = &Options { tolerance: options.tolerance.or(Some(1e-3)), ..options.clone() };
        let mut budget = Budget::new(tasks, options)?;
        let trainer = Trainer::new(self, tasks, options);
        let mut random = Random::new(options.seed, &[]);
        let mut point = trainer.start(&mut random);

        let mut order: Vec<usize> = (0..tasks.n_rows()).collect();
        // Every step updates every head, so batches grow with the number of tasks.
        let batch = (tasks.n_tasks() / 16).max(128).min(order.len());
        let steps = order.len().div_ceil(batch);
        let planned = EPOCHS.max(LEAST_STEPS.div_ceil(steps));
        let epochs = planned.min(options.max_iterations);
        let (mut adam, mut gradient) =
            (Adam::new(point.len(), epochs * steps), vec![0.0; point.len()]);
        let mut before = f64::INFINITY;
        for epoch in 0..epochs {
            budget.spend()?;
            if epoch + 1 == epochs {
                before = trainer.objective(&trainer.learned(&point, options), &point);
            }
            random.shuffle(&mut order);
            for step in 0..steps {
                trainer.evaluate(
                    &order[step * order.len() / steps..(step + 1) * order.len() / steps],
                    &point,
                    &mut gradient,
                );
                adam.step(&mut point, &gradient);
            }
        }

        let mut learned = trainer.learned(&point, options);
        let optimality = (before - trainer.objective(&learned, &point)).abs();
        let stop = match optimality <= budget.tolerance {
            _ if epochs < planned => Stop::IterationLimit,
            true => Stop::Converged,
            false => Stop::Stalled,
        };
        learned.fit_heads(
            tasks,
            (trainer.loss, 1e-3 * budget.tolerance),
            &budget,
            0,
            &|_, _| {},
        )?;
        let report = budget.report(
            Ending { stop, optimality },
            trainer.objective(&learned, &point),
            None,
        )?;
        learned.finish(tasks, report)
    }
}

/// The point is each layer's weights and then its biases, followed by the heads.
struct Trainer<'a> {
    tasks: &'a Tasks,
    /// Each layer's place in the point, number of outputs and number of inputs.
    shapes: Vec<(usize, usize, usize)>,
    /// Where the heads begin.
    split: usize,
    /// The task of each example.
    owners: Vec<u32>,
    loss: Smooth,
    penalty: f64,
    intercepts: Intercepts,
}

impl<'a> Trainer<'a> {
    fn new(network: &Network, tasks: &'a Tasks, options: &Options) -> Self {
        let (mut shapes, mut split, mut inputs) = (Vec::new(), 0, tasks.dim());
        for &outputs in network.layers.iter().chain([&network.rank]) {
            shapes.push((split, outputs, inputs));
            (split, inputs) = (split + outputs * (inputs + 1), outputs);
        }
        let owners =
            (0..tasks.n_tasks()).flat_map(|t| tasks.range(t).map(move |_| t as u32)).collect();
        let intercepts = Intercepts { penalty: options.intercept, width: network.rank + 1 };
        Self {
            tasks,
            shapes,
            split,
            owners,
            loss: options.loss.smoothed(0.0),
            penalty: network.penalty,
            intercepts,
        }
    }

    fn start(&self, random: &mut Random) -> Vec<f64> {
        let mut point = vec![0.0; self.split + self.tasks.n_tasks() * self.intercepts.width];
        for &(at, outputs, inputs) in &self.shapes {
            point[at..][..outputs * inputs]
                .iter_mut()
                .for_each(|w| *w = random.normal() / (inputs as f64).sqrt());
        }
        point
    }

    fn layers(&self, point: &[f64]) -> Vec<Layer> {
        let layer = |(depth, &(at, outputs, inputs)): (usize, &(usize, usize, usize))| {
            let mut weights = Matrix::zeros(outputs, inputs);
            weights.values_mut().copy_from_slice(&point[at..][..outputs * inputs]);
            let activation =
                if depth + 1 < self.shapes.len() { Activation::Relu } else { Activation::Identity };
            Layer {
                weights,
                biases: point[at + outputs * inputs..][..outputs].to_vec(),
                activation,
            }
        };
        self.shapes.iter().enumerate().map(layer).collect()
    }

    fn learned(&self, point: &[f64], options: &Options) -> Learned {
        let representation = Representation::Network { layers: self.layers(point) };
        let mut learned = Learned::blank(
            self.tasks,
            options,
            representation,
            Rule::Ridge { penalty: self.penalty },
        );
        learned.heads.values_mut().copy_from_slice(&point[self.split..]);
        learned.population[self.intercepts.width - 1] = self.intercepts.mean(&point[self.split..]);
        learned
    }

    fn objective(&self, learned: &Learned, point: &[f64]) -> f64 {
        let weights =
            self.shapes.iter().map(|&(at, outputs, inputs)| &point[at..][..outputs * inputs]);
        let risk = stages::average(self.tasks, &learned.fitted(self.tasks), |score, target| {
            learned.loss.value(score, target)
        });
        risk + learned.penalty() + 0.5 * self.penalty * weights.map(|w| dot(w, w)).sum::<f64>()
    }

    /// Overwrites `gradient` with an unbiased estimate from the examples in `batch`.
    fn evaluate(&self, batch: &[usize], point: &[f64], gradient: &mut [f64]) {
        let (tasks, layers, width) = (self.tasks, self.layers(point), self.intercepts.width);
        let index: Vec<u32> =
            batch.iter().map(|example| tasks.input_row(*example) as u32).collect();
        let mut outputs = vec![Rows::indexed(tasks.inputs(), &index).to_matrix()];
        for (depth, layer) in layers.iter().enumerate() {
            let mut output = Matrix::default();
            layer.apply(outputs[depth].rows(), &mut output);
            outputs.push(output);
        }

        let (heads, (by_layer, by_head)) =
            (&point[self.split..], gradient.split_at_mut(self.split));
        let part = 1.0 / tasks.n_tasks() as f64;
        by_layer.fill(0.0);
        by_head.iter_mut().zip(heads).for_each(|(slope, c)| *slope = part * self.penalty * c);
        self.intercepts.of_mut(by_head).for_each(|slope| *slope = 0.0);
        let mut back = Matrix::zeros(batch.len(), width - 1);
        for (i, &example) in batch.iter().enumerate() {
            let (at, features) =
                (self.owners[example] as usize * width, outputs[layers.len()].row(i));
            let local = self
                .loss
                .at(dot(features, &heads[at..]) + heads[at + width - 1], tasks.targets()[example]);
            let slope = local.slope * tasks.shares()[example] * part * tasks.n_rows() as f64
                / batch.len() as f64;
            axpy(slope, features, &mut by_head[at..]);
            by_head[at + width - 1] += slope;
            axpy(slope, &heads[at..], back.row_mut(i));
        }
        self.intercepts.add_gradient(heads, by_head);

        for (depth, (layer, &(at, rows, columns))) in
            layers.iter().zip(&self.shapes).enumerate().rev()
        {
            back.values_mut()
                .iter_mut()
                .zip(outputs[depth + 1].values())
                .for_each(|(slope, z)| *slope *= layer.activation.slope(*z));
            back.t().write_product(outputs[depth].view(), &mut by_layer[at..]);
            axpy(self.penalty, layer.weights.values(), &mut by_layer[at..]);
            back.rows().iter().for_each(|row| axpy(1.0, row, &mut by_layer[at + rows * columns..]));
            if depth > 0 {
                back = back.times(View::new(&point[at..], rows, columns));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Loss;
    use crate::testing::{assert_gradient, each_smooth_loss, gaussian};

    #[test]
    fn backpropagation_matches_finite_differences() {
        each_smooth_loss(|tasks, options, _| {
            if matches!(options.loss, Loss::Hinge { .. }) {
                return;
            }
            let trainer = Trainer::new(&Network::new(&[4, 3], 2, 0.05), tasks, options);
            let all: Vec<usize> = (0..tasks.n_rows()).collect();
            assert_gradient(&gaussian(trainer.split + 3 * tasks.n_tasks()), |x, g| {
                trainer.evaluate(&all, x, g);
                trainer.objective(&trainer.learned(x, options), x)
            });
        });
    }
}
