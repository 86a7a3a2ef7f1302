//! Heads that vary smoothly over a graph, as in Besag, York and Mollié (1991).
//!
//! A head is a field's value at its task, plus a part of its own. The field's precision is a multiple of the graph's Laplacian,
//! plus a ridge that leaves a task with no neighbour the prior N(0, I).

use std::collections::BTreeMap;

use mtrl_linalg::{Matrix, axpy, dot};
use rayon::prelude::*;

use crate::error::{Error, Observer, poll};
use crate::factor::Factor;
use crate::graph::{Adjacency, Graph};
use crate::prior::Prior;

/// The strengths and the own shares that are tried.
const STRENGTHS: [f64; 9] = [0.5, 1.5, 4.0, 10.0, 25.0, 60.0, 150.0, 400.0, 1000.0];
const OWN_SHARES: [f64; 7] = [0.001, 0.01, 0.04, 0.12, 0.3, 0.55, 0.8];
/// A graph must lower the held-out squared errors by this many standard errors.
const STANDARD_ERRORS: f64 = 2.0;
/// Conjugate gradients stop at this share of the first residual while strengths are compared, and in the end.
const ROUGH: f64 = 3e-3;
const FINE: f64 = 1e-5;
const MOST_STEPS: usize = 1000;
/// So many tasks show how far a head lies from what its neighbours say.
const ENOUGH_TASKS: usize = 2000;

/// How neighbours are drawn together.
#[derive(Debug, Clone, PartialEq)]
pub struct Field {
    /// Who they are.
    pub graph: Graph,
    /// The factor on its Laplacian.
    pub strength: f64,
    /// The variance of a head's own part.
    pub own_share: f64,
}

/// Every task's factors from two parts of its rows.
#[derive(Debug, Clone)]
pub struct Split {
    /// From those that are learned from,
    pub training: Vec<Factor>,
    /// and from the others.
    pub held_out: Vec<Factor>,
}

/// The field's normal equations.
struct Equations<'a> {
    adjacency: &'a Adjacency,
    factors: &'a [Factor],
    strength: f64,
    own_share: f64,
}

impl Equations<'_> {
    /// The diagonal of the field's precision.
    fn diagonal(&self, t: usize) -> f64 {
        let pull = self.strength * self.adjacency.of(t).map(|own| own.1).sum::<f64>();
        pull + 1.0 / ((1.0 - self.own_share) * (1.0 + pull))
    }

    /// A measurement's weight, with the head's own part integrated out.
    fn weight(&self, precision: f64) -> f64 {
        1.0 / (1.0 + self.own_share * precision)
    }

    /// A matrix with the row that `write` makes for each task.
    fn by_task(&self, write: impl Fn(usize, &mut [f64]) + Sync) -> Matrix {
        let width = self.factors[0].width();
        let mut all = Matrix::zeros(self.factors.len(), width);
        all.values_mut()
            .par_chunks_mut(width)
            .with_min_len(512)
            .enumerate()
            .for_each(|(t, row)| write(t, row));
        all
    }

    fn apply(&self, field: &Matrix) -> Matrix {
        self.by_task(|t, out| {
            axpy(self.diagonal(t), field.row(t), out);
            self.adjacency
                .of(t)
                .for_each(|(other, weight)| axpy(-self.strength * weight, field.row(other), out));
            self.factors[t].measurements().for_each(|(row, precision, _)| {
                axpy(self.weight(precision) * dot(row, field.row(t)), row, out)
            });
        })
    }

    /// Solves each task's own block.
    fn precondition(&self, residual: &Matrix) -> Matrix {
        self.by_task(|t, out| {
            let diagonal = self.diagonal(t);
            axpy(diagonal.recip(), residual.row(t), out);
            for (row, precision, _) in self.factors[t].measurements() {
                let weight = self.weight(precision);
                axpy(
                    -weight * dot(row, residual.row(t))
                        / (diagonal * (diagonal + weight * precision)),
                    row,
                    out,
                );
            }
        })
    }

    /// The posterior means of the heads, by conjugate gradients on the field.
    fn heads(&self, tolerance: f64) -> Matrix {
        let inner = |a: &Matrix, b: &Matrix| dot(a.values(), b.values());
        let mut residual = self.by_task(|t, out| {
            self.factors[t].measurements().for_each(|(row, precision, target)| {
                axpy(self.weight(precision) * target, row, out)
            })
        });
        let (mut field, mut direction) = (self.by_task(|_, _| ()), self.precondition(&residual));
        let mut size = inner(&residual, &direction);
        let small = tolerance * tolerance * size;
        for _ in 0..MOST_STEPS {
            if size <= small {
                break;
            }
            let change = self.apply(&direction);
            let step = size / inner(&direction, &change);
            field.add(step, &direction);
            residual.add(-step, &change);
            let mut next = self.precondition(&residual);
            let last = std::mem::replace(&mut size, inner(&residual, &next));
            next.add(size / last, &direction);
            direction = next;
        }
        self.by_task(|t, out| {
            out.copy_from_slice(&self.factors[t].mean(field.row(t), self.own_share))
        })
    }
}

impl Field {
    /// The field that best predicts the held-out rows of some `splits`, unless the `graph` does not clearly help. With it comes
    /// the prior of a head around what its neighbours say. The noise is learned only if it `is_normal`.
    pub fn learn(
        graph: &Graph,
        splits: &[Split],
        is_normal: bool,
        observer: Observer<'_>,
    ) -> Result<Option<(Self, Prior)>, Error> {
        let adjacency = &graph.adjacency(splits[0].training.len());
        let heads = |strength, own_share| {
            splits.iter().map(move |split| {
                Equations { adjacency, factors: &split.training, strength, own_share }.heads(ROUGH)
            })
        };
        let errors = |strength, own_share| {
            let of_split = |(split, heads): (&Split, Matrix)| {
                Vec::from_iter(
                    split.held_out.iter().enumerate().map(|(t, own)| own.squares(heads.row(t))),
                )
            };
            Vec::from_iter(splits.iter().zip(heads(strength, own_share)).flat_map(of_split))
        };
        let [i, j] = descend(|[i, j]| {
            poll(observer).map(|()| errors(STRENGTHS[i], OWN_SHARES[j]).iter().sum())
        })?;
        let (strength, own_share) = (STRENGTHS[i], OWN_SHARES[j]);

        let gains = Vec::from_iter(
            errors(0.0, 0.5)
                .iter()
                .zip(errors(strength, own_share))
                .map(|(alone, together)| alone - together),
        );
        if gains.iter().sum::<f64>() <= STANDARD_ERRORS * dot(&gains, &gains).sqrt() {
            return Ok(None);
        }
        let prior = spread(splits, heads(strength, own_share), adjacency, is_normal);
        Ok(Some((Self { graph: graph.clone(), strength, own_share }, prior)))
    }

    /// The posterior means of the heads, and for each whether the rows of another task can reach it.
    pub(crate) fn heads(&self, factors: &[Factor]) -> (Matrix, Vec<bool>) {
        let adjacency = &self.graph.adjacency(factors.len());
        let heads =
            Equations { adjacency, factors, strength: self.strength, own_share: self.own_share }
                .heads(FINE);
        (heads, adjacency.reach((0..factors.len()).filter(|t| !factors[*t].targets.is_empty())))
    }

    /// Whether one that was read from a file is in range.
    pub(crate) fn is_sound(&self, n_tasks: usize) -> bool {
        self.graph.is_sound(n_tasks)
            && (0.0..1e6).contains(&self.strength)
            && (0.0..1.0).contains(&self.own_share)
    }
}

/// Walks from the middle of the grid of strengths and own shares to where no step lowers the `loss`.
fn descend(loss: impl Fn([usize; 2]) -> Result<f64, Error>) -> Result<[usize; 2], Error> {
    let mut here = [3, 3];
    let mut known = BTreeMap::from([(here, loss(here)?)]);
    loop {
        let [i, j] = here;
        for place in [[i + 1, j], [i, j.wrapping_sub(1)], [i.wrapping_sub(1), j], [i, j + 1]] {
            if place[0] < STRENGTHS.len()
                && place[1] < OWN_SHARES.len()
                && !known.contains_key(&place)
            {
                known.insert(place, loss(place)?);
                here = if known[&place] < known[&here] { place } else { here };
            }
        }
        if here == [i, j] {
            return Ok(here);
        }
    }
}

/// The variance around what its neighbours say, and the noise, under which the held-out errors of these `heads` are likeliest.
fn spread(
    splits: &[Split],
    heads: impl Iterator<Item = Matrix>,
    adjacency: &Adjacency,
    is_normal: bool,
) -> Prior {
    let precisions =
        Vec::from_iter((-2..=6).filter(|k| is_normal || *k == 0).map(|k| 1.25f64.powi(k)));
    let grid = Vec::from_iter(
        precisions.iter().flat_map(|precision| (0..14).map(|k| (0.6f64.powi(k), *precision))),
    );
    let mut misfits = vec![0.0; grid.len()];
    for (Split { training, held_out }, heads) in splits.iter().zip(heads) {
        let linked =
            Vec::from_iter((0..training.len()).filter(|t| adjacency.of(*t).next().is_some()));
        for t in linked.iter().copied().step_by(linked.len().div_ceil(ENOUGH_TASKS).max(1)) {
            for (row, length, target) in held_out[t].measurements() {
                let overlaps = Vec::from_iter(
                    training[t]
                        .measurements()
                        .map(|(other, own, _)| (dot(row, other).powi(2), own)),
                );
                let square = (target - dot(row, heads.row(t))).powi(2);
                for (misfit, (variance, precision)) in misfits.iter_mut().zip(&grid) {
                    let learned: f64 = overlaps
                        .iter()
                        .map(|(overlap, own)| overlap / (own + 1.0 / (variance * precision)))
                        .sum();
                    let total = precision.recip() + variance * (length - learned).max(0.0);
                    *misfit += square / total + total.ln();
                }
            }
            misfits.iter_mut().zip(&grid).for_each(|(misfit, (_, precision))| {
                *misfit += held_out[t].spare * (precision - precision.ln())
            });
        }
    }
    let (variance, precision) =
        misfits.iter().zip(grid).min_by(|a, b| a.0.total_cmp(b.0)).map_or((1.0, 1.0), |own| own.1);
    Prior { precision, ..Prior::around(Matrix::zeros(1, splits[0].training[0].width()), variance) }
}
