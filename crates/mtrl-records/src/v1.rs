//! A hierarchical model in format 1, frozen, and its migration.
//!
//! It has a weight for each standardised number and level, and then an intercept. A task's weights are
//! drawn from N(θ, DᵀD + diag ψ). Today's model has the same prior over an intercept and centred columns,
//! so that a blank still counts as the column's mean.

use mtrl_family::{Gaussian, Likelihood, Logistic, Origin};
use mtrl_frame::{Encoding, Scale};
use mtrl_linalg::{Matrix, axpy, eigen, invert_positive, scale, triangulate};
use mtrl_mixed::{Shared, SharedMean, TaskArrays, trapezoid};
use mtrl_opt::Loss;
use mtrl_spec::{Block, Factor, FixedTerm, Grouping, RandomTerm, Response, Spec, Variance};
use rayon::prelude::*;
use serde::Deserialize;

/// Its intervals were normal.
const MANY_DEGREES: f64 = 1e12;
/// The variance of a column that never varied.
const LEAST_VARIANCE: f64 = 1e-30;

#[derive(Deserialize)]
pub struct Hierarchical {
    loss: Loss,
    rule: Rule,
    intercept_penalty: Option<f64>,
    /// θ.
    population: Vec<f64>,
    heads: Matrix,
    spreads: Vec<Spread>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Rule {
    Posterior { atoms: Matrix, variances: Vec<f64>, noise: f64, mean_spread: Spread },
}

/// The covariance FᵀF + diag(deviations²), with F row by row.
#[derive(Deserialize)]
struct Spread {
    factor: Vec<f32>,
    deviations: Vec<f32>,
    reliance: f32,
}

impl Hierarchical {
    /// Today's model, unless the parts do not fit together. The `encoding` must be sound.
    pub fn migrate(self, encoding: &Encoding) -> Option<(Shared, TaskArrays)> {
        let Rule::Posterior { atoms, variances, noise, mean_spread } = &self.rule;
        let columns = Columns::new(encoding, self.intercept_penalty.is_some());
        let size = columns.scales.len() + 1;
        let fits = |spread: &Spread| {
            spread.deviations.len() == size && spread.factor.len().is_multiple_of(size)
        };
        let sizes =
            [self.population.len(), self.heads.n_columns(), atoms.n_columns(), variances.len()];
        if sizes != [size; 4]
            || self.spreads.len() != self.heads.n_rows()
            || !self.spreads.iter().chain([mean_spread]).all(fits)
        {
            return None;
        }

        let deviations =
            columns.turn_rows(&diagonal(variances.iter().map(|variance| variance.sqrt())));
        let variance = |j| {
            deviations.rows().iter().map(|row| row[j] * row[j]).sum::<f64>().max(LEAST_VARIANCE)
        };
        let prior = Prior::new((0..size).map(variance).collect(), columns.turn_rows(atoms))?;
        let population = columns.turn(&self.population);
        let posterior = |t: usize| {
            let mut offset = columns.turn(self.heads.row(t));
            axpy(-1.0, &population, &mut offset);
            Some((prior.head(&offset), prior.root(&columns.turn_rows(&self.spreads[t].root()))?))
        };
        let (heads, roots): (Vec<_>, Vec<_>) = (0..self.spreads.len())
            .into_par_iter()
            .map(posterior)
            .collect::<Option<Vec<_>>>()?
            .into_iter()
            .unzip();
        let tasks = TaskArrays {
            // Each root is kept whole, as if its task had a row for every entry of a head.
            rows: vec![(size + atoms.n_rows()) as u32; heads.len()],
            heads: heads.concat(),
            roots: roots.concat(),
            reliances: self.spreads.iter().map(|spread| spread.reliance).collect(),
            ..TaskArrays::default()
        };

        let likelihood = match self.loss {
            Loss::Logistic => Likelihood::Logistic(Logistic {}),
            _ => Likelihood::Gaussian(Gaussian { variance: *noise }),
        };
        let mut root = columns.turn_rows(&mean_spread.root());
        scale(Variance::FLAT.sqrt().recip(), root.values_mut());
        let root = trapezoid::pack_root(&root);
        let mean = SharedMean {
            dense: population,
            root,
            sparse: Vec::new(),
            sparse_variances: Vec::new(),
            task_means_variance: 0.0,
        };
        let shared = Shared {
            spec: spec(likelihood, encoding, prior),
            means: vec![mean],
            spreads: vec![
                mtrl_mixed::Spread { variance: 0.0, freedom: MANY_DEGREES };
                encoding.features.len() + 1
            ],
            population_means: Vec::new(),
            task_freedom: MANY_DEGREES,
            noise_freedom: MANY_DEGREES,
            importances: Vec::new(),
            has_outliers: false,
            calibration: None,
            newcomer: None,
        };
        Some((shared, tasks))
    }
}

fn spec(likelihood: Likelihood, encoding: &Encoding, prior: Prior) -> Spec {
    let origin = Origin { centre: 0.0, unit: 1.0 };
    let response = Response {
        likelihood,
        size_input: None,
        offsets: Vec::new(),
        unit_weight: 1.0,
        origin,
        task_noise: None,
    };
    let (mut blocks, mut columns) = (vec![Block::Constant], vec![Block::Constant]);
    for (input, feature) in encoding.features.iter().enumerate() {
        if feature.is_category() {
            let shares: Vec<f64> = feature.scales.iter().map(|scale| scale.mean).collect();
            columns.extend(shares.iter().enumerate().map(|(first, share)| Block::Levels {
                input,
                first,
                shares: vec![*share],
            }));
            blocks.push(Block::Levels { input, first: 0, shares });
        } else {
            let line = Block::Line { input, centre: feature.scales[0].apply(f64::NAN), slope: 1.0 };
            columns.push(line.clone());
            blocks.push(line);
        }
    }
    let mut spec = Spec::new(response, encoding.features.len());
    spec.fixed.extend(
        blocks.iter().map(|block| FixedTerm::new(block.clone(), Variance::fixed(Variance::FLAT))),
    );
    let by_task =
        |(block, variance)| RandomTerm::scalar(Grouping::Task, block, Variance::fixed(variance));
    spec.random.extend(columns.into_iter().zip(prior.variances).map(by_task));
    let factor = Factor { uncertainty: vec![0.0; prior.atoms.n_rows()], atoms: prior.atoms };
    spec.random.push(RandomTerm {
        score: None,
        grouping: Grouping::Task,
        blocks,
        covariance: mtrl_spec::Covariance::Factor(factor),
    });
    spec
}

fn diagonal(entries: impl Iterator<Item = f64>) -> Matrix {
    let entries: Vec<f64> = entries.collect();
    Matrix::from_fn(entries.len(), entries.len(), |i, j| if i == j { entries[i] } else { 0.0 })
}

impl Spread {
    /// A matrix whose columns' inner products are the covariance.
    fn root(&self) -> Matrix {
        let (size, rows) = (self.deviations.len(), self.factor.len() / self.deviations.len());
        let entry = |i: usize, j: usize| match i.checked_sub(rows) {
            None => self.factor[i * size + j],
            Some(k) => {
                if k == j {
                    self.deviations[j]
                } else {
                    0.0
                }
            }
        };
        Matrix::from_fn(rows + size, size, |i, j| entry(i, j).into())
    }
}

/// The change from the old columns to today's.
struct Columns {
    /// The scale of each old column, and whether it was a level's.
    scales: Vec<(Scale, bool)>,
    has_intercept: bool,
}

impl Columns {
    fn new(encoding: &Encoding, has_intercept: bool) -> Self {
        let scales = encoding
            .features
            .iter()
            .flat_map(|feature| feature.scales.iter().map(|scale| (*scale, feature.is_category())));
        Self { scales: scales.collect(), has_intercept }
    }

    /// Today's weights for the same score as the `old` ones.
    fn turn(&self, old: &[f64]) -> Vec<f64> {
        let mut weights = vec![f64::from(self.has_intercept) * old[self.scales.len()]];
        for ((scale, is_level), weight) in self.scales.iter().zip(old) {
            weights[0] += weight * scale.apply(f64::NAN);
            weights.push(if *is_level { weight * scale.slope() } else { *weight });
        }
        weights
    }

    fn turn_rows(&self, old: &Matrix) -> Matrix {
        let mut new = old.clone();
        (0..old.n_rows()).for_each(|i| new.row_mut(i).copy_from_slice(&self.turn(old.row(i))));
        new
    }
}

/// The prior of a task's weights, as A times a standard normal head, with A = [diag √ψ, Dᵀ].
struct Prior {
    variances: Vec<f64>,
    atoms: Matrix,
    /// G = (AAᵀ)⁻¹A, for which a head's mean is Gᵀ times that of the weights.
    gain: Matrix,
    /// I − AᵀG: the head's covariance, given the weights.
    remainder: Matrix,
}

impl Prior {
    fn new(variances: Vec<f64>, atoms: Matrix) -> Option<Self> {
        let (size, deviations) =
            (variances.len(), diagonal(variances.iter().map(|variance| variance.sqrt())));
        let entry = |j, k: usize| if k < size { deviations[(j, k)] } else { atoms[(k - size, j)] };
        let root = Matrix::from_fn(size, size + atoms.n_rows(), entry);
        let mut precision = root.times(root.t());
        invert_positive(&mut precision).ok()?;
        let (gain, mut remainder) =
            (precision.times(root.view()), Matrix::identity(root.n_columns()));
        root.t().add_product(-1.0, gain.view(), remainder.values_mut());
        Some(Self { variances, atoms, gain, remainder })
    }

    /// The head of a task whose weights have this `offset` from θ. What the atoms leave goes to the slopes,
    /// so that rounding in G cannot change the weights.
    fn head(&self, offset: &[f64]) -> Vec<f64> {
        let (mut head, mut of_atoms) = (vec![0.0; self.gain.n_columns()], vec![0.0; offset.len()]);
        self.gain.rows().accumulate(offset, &mut head);
        self.atoms.rows().accumulate(&head[offset.len()..], &mut of_atoms);
        (0..offset.len())
            .for_each(|j| head[j] = (offset[j] - of_atoms[j]) / self.variances[j].sqrt());
        head
    }

    /// The packed R for which the head's precision is I + RᵀR, if the weights' covariance is FᵀF.
    fn root(&self, factor: &Matrix) -> Option<Vec<f32>> {
        let (through, mut covariance) = (factor.times(self.gain.view()), self.remainder.clone());
        through.t().add_product(1.0, through.view(), covariance.values_mut());
        let spectrum = eigen(&covariance).ok()?;
        let mut root = spectrum.vectors;
        root.scale_rows(&Vec::from_iter(
            spectrum.values.iter().map(|value| (value.clamp(1e-12, 1.0).recip() - 1.0).sqrt()),
        ));
        triangulate(&mut root);
        Some(trapezoid::pack(&root).collect())
    }
}
