//! Adaptive Gauss–Hermite quadrature, for one grouping with one or two effects a level.
//!
//! A level's effects are Λu, with u standard normal. Its nodes lie around the mode of u, and are the more
//! numerous the less its rows say. The gradient is the posterior mean of the slope at given u, and the Hessian
//! the posterior mean of the curvature less the variance of the slope (Louis, 1982).

use mtrl_family::{Distribution, Expansion, Likelihood, Node, nodes};
use mtrl_linalg::{Matrix, View, axpy, dot};
use rayon::prelude::*;

use super::laplace::Laplace;
use super::modes::has_expected_curvature;
use super::parameters::{Neighbours, Parameters};
use crate::design::layout::Layout;
use crate::design::loadings::Loadings;
use crate::error::Error;
use crate::newton::{Objective, Point};
use crate::system::equations::Equations;
use crate::system::shard::Shard;

/// The most effects of a level.
const WIDEST: usize = 2;
/// With two effects, a rule is no finer than for a posterior of this standard deviation.
const WIDEST_PLANE: f64 = 2.0;
/// Nodes with less than this share of their level's weight are left out.
const NEGLIGIBLE: f64 = 1e-11;
/// The error of one level's log integral.
const ERROR: f64 = 1e-4;

/// A value for each effect. One that a level does not have is zero.
type Pair = [f64; WIDEST];

pub(crate) struct Quadrature<'a, 'b> {
    laplace: &'a mut Laplace<'b>,
    levels: Vec<Vec<Level>>,
}

/// What is remembered of a level from one evaluation to the next.
#[derive(Debug, Clone, Copy, Default)]
struct Level {
    mode: Pair,
    /// The widest that a row's score has ranged along each axis. The rules only grow, so that they settle.
    reach: Pair,
}

impl<'a, 'b> Quadrature<'a, 'b> {
    /// Whether a model can be integrated in this way.
    pub fn suits(equations: &Equations, likelihood: &Likelihood) -> bool {
        let layout = &equations.layout;
        layout.rest.is_empty()
            && layout.n_scores == 1
            && (1..=WIDEST).contains(&layout.first.width())
            && !has_expected_curvature(equations, likelihood)
    }

    pub fn new(laplace: &'a mut Laplace<'b>) -> Self {
        let levels = laplace
            .modes
            .equations
            .shards
            .iter()
            .map(|shard| vec![Level::default(); shard.rows.n_levels()])
            .collect();
        Self { laplace, levels }
    }
}

impl Objective for Quadrature<'_, '_> {
    fn evaluate(&mut self, values: &[f64]) -> Result<Point, Error> {
        let likelihood = self.laplace.parameters.likelihood(values);
        let constants = self.laplace.log_constants(&likelihood);
        let (equations, parameters) = (&*self.laplace.modes.equations, &self.laplace.parameters);
        let model = Model {
            layout: &equations.layout,
            parameters,
            fixed: &values[parameters.fixed.clone()],
            loadings: Loadings::exact(&equations.layout, &values[parameters.theta.clone()]),
            distribution: &*likelihood,
            neighbours: parameters.neighbours(values),
        };
        let of_shard = |(shard, levels): (&Shard, &mut Vec<Level>)| {
            Integrator::new(&model, shard).integrate(levels)
        };
        let parts: Vec<Sums> =
            equations.shards.par_iter().zip(&mut self.levels).map(of_shard).collect();

        let count = values.len();
        let mut point = Point {
            parameters: values.to_vec(),
            value: 0.0,
            gradient: vec![0.0; count],
            hessian: Matrix::zeros(count, count),
        };
        for part in &parts {
            point.value -= 2.0 * part.log_integral;
            axpy(-2.0, &part.slopes, &mut point.gradient);
            point.hessian.add(2.0, &part.information);
        }
        let Point { value, gradient, hessian, .. } = &mut point;
        equations
            .layout
            .team
            .add_up(gradient.iter_mut().chain(hessian.values_mut()).chain([value]));
        point.value -= 2.0 * constants;
        // Only the upper triangle has all its terms.
        (0..count).for_each(|i| (0..i).for_each(|j| point.hessian[(i, j)] = point.hessian[(j, i)]));
        parameters.add_anchoring(&mut point);
        if point.value.is_finite() && point.hessian.is_finite() {
            Ok(point)
        } else {
            Err(Error::Numerical)
        }
    }

    fn noise(&self) -> f64 {
        ERROR * self.laplace.modes.equations.layout.first.all_levels as f64
    }

    fn approximate(&self) -> Vec<usize> {
        Vec::new()
    }
}

/// The model at the parameters in hand.
struct Model<'a> {
    layout: &'a Layout,
    parameters: &'a Parameters,
    fixed: &'a [f64],
    loadings: Loadings,
    distribution: &'a dyn Distribution,
    neighbours: Neighbours,
}

/// Sums over levels, of the log likelihood and its derivatives.
struct Sums {
    log_integral: f64,
    slopes: Vec<f64>,
    information: Matrix,
}

/// The curvature of a level's log posterior, as its lower Cholesky factor.
#[derive(Clone, Copy)]
struct Factor {
    first: f64,
    between: f64,
    second: f64,
}

impl Factor {
    /// The point that is `standard` deviations from the mode along the posterior's axes.
    fn spread(self, standard: Pair) -> Pair {
        let second = standard[1] / self.second;
        [(standard[0] - self.between * second) / self.first, second]
    }

    /// The transpose of that map.
    fn whiten(self, vector: Pair) -> Pair {
        let first = vector[0] / self.first;
        [first, (vector[1] - self.between * first) / self.second]
    }
}

/// Buffers for one level after another.
struct Integrator<'a> {
    model: &'a Model<'a>,
    shard: &'a Shard,
    sums: Sums,
    /// The level's rows: their scores at u = 0, and Λᵀz.
    rows: std::ops::Range<usize>,
    bases: Vec<f64>,
    loaded: Vec<Pair>,
    /// Its nodes, and their shares of its posterior.
    points: Vec<Pair>,
    shares: Vec<f64>,
    /// Row by row, the expansion at each node.
    expansions: Vec<Expansion>,
    /// For each row and node, the log density's slope and its curvature.
    derivatives: [Matrix; 2],
    /// A row for each node, with the slope there in each parameter.
    slopes: Matrix,
    /// Each of the shard's rows' mean curvature.
    weights: Vec<f64>,
}

impl<'a> Integrator<'a> {
    fn new(model: &'a Model<'a>, shard: &'a Shard) -> Self {
        let count = model.parameters.fixed.end;
        Self {
            model,
            shard,
            sums: Sums {
                log_integral: 0.0,
                slopes: vec![0.0; count],
                information: Matrix::zeros(count, count),
            },
            rows: 0..0,
            bases: Vec::new(),
            loaded: Vec::new(),
            points: Vec::new(),
            shares: Vec::new(),
            expansions: Vec::new(),
            derivatives: Default::default(),
            slopes: Matrix::default(),
            weights: Vec::with_capacity(shard.rows.len()),
        }
    }

    fn integrate(mut self, levels: &mut [Level]) -> Sums {
        for (index, level) in levels.iter_mut().enumerate() {
            self.load(index);
            let factor = self.find_mode(&mut level.mode);
            self.place_nodes(level, factor);
            self.weigh_nodes();
            self.list_derivatives();
            self.add_row_slopes();
            self.add_row_curvatures();
            self.add_family();
            self.add_slopes();
        }
        let (of_fixed, fixed) = (
            self.shard.square_sides(self.model.layout, &self.weights),
            &self.model.parameters.fixed,
        );
        for (j, row) in fixed.clone().zip(of_fixed.rows().iter()) {
            axpy(1.0, row, &mut self.sums.information.row_mut(j)[fixed.clone()]);
        }
        self.sums
    }

    fn load(&mut self, level: usize) {
        let (rows, width, factor) =
            (&self.shard.rows, self.shard.width, &self.model.loadings.factors[0]);
        self.rows = rows.of(level);
        self.bases.clear();
        self.loaded.clear();
        for i in self.rows.clone() {
            let (random, sides) = rows.design.row(i).split_at(width);
            self.bases.push(rows.offsets[i] + dot(sides, self.model.fixed));
            self.loaded.push(std::array::from_fn(|j| {
                (j..width).map(|a| random[a] * factor[(a, j)]).sum()
            }));
        }
    }

    #[inline]
    fn score(&self, row: usize, point: Pair) -> f64 {
        self.bases[row] + self.loaded[row][0] * point[0] + self.loaded[row][1] * point[1]
    }

    /// The log posterior at `point`, its slope, and its curvature's factor.
    fn expand(&self, point: Pair) -> (f64, Pair, Factor) {
        let (mut value, mut slope, mut curvature) =
            (-0.5 * dot(&point, &point), point.map(|u| -u), [1.0, 0.0, 1.0]);
        for (row, i) in self.rows.clone().enumerate() {
            let own = self
                .model
                .distribution
                .expand(self.score(row, point), self.shard.rows.observations[i]);
            let (frequency, [first, second]) = (self.shard.rows.frequencies[i], self.loaded[row]);
            value += frequency * own.value;
            axpy(frequency * own.slope, &[first, second], &mut slope);
            axpy(
                frequency * own.curvature.max(0.0),
                &[first * first, first * second, second * second],
                &mut curvature,
            );
        }
        let (first, between) = (curvature[0].sqrt(), curvature[1] / curvature[0].sqrt());
        (
            value,
            slope,
            Factor { first, between, second: (curvature[2] - between * between).max(1.0).sqrt() },
        )
    }

    /// Newton's method. The nodes need not be centred exactly.
    fn find_mode(&self, mode: &mut Pair) -> Factor {
        const MOST_STEPS: usize = 200;
        const NEAR: f64 = 1e-3;
        let (mut here, mut length) = (self.expand(*mode), 1.0);
        for _ in 0..MOST_STEPS {
            let (value, slope, factor) = here;
            let step = factor.spread(factor.whiten(slope));
            let trial = [mode[0] + length * step[0], mode[1] + length * step[1]];
            if dot(&step, &slope) < NEAR {
                *mode = trial;
                break;
            }
            match self.expand(trial) {
                there if there.0 >= value => (here, *mode, length) = (there, trial, 1.0),
                _ => length *= 0.25,
            }
        }
        if !mode.iter().all(|own| own.is_finite()) {
            *mode = Pair::default();
        }
        here.2
    }

    /// Sets the points, and as their shares the logarithms of their weights.
    fn place_nodes(&mut self, level: &mut Level, factor: Factor) {
        const ONLY: &[Node] = &[Node { point: 0.0, weight: 1.0 }];
        for loaded in &self.loaded {
            let along = factor.whiten(*loaded);
            level.reach = std::array::from_fn(|j| level.reach[j].max(along[j].abs()));
        }
        let rules = match self.shard.width {
            1 => [nodes(level.reach[0]), ONLY],
            _ => level.reach.map(|reach| nodes(reach.min(WIDEST_PLANE))),
        };
        self.points.clear();
        self.shares.clear();
        let volume = (factor.first * factor.second).recip();
        for (a, b) in rules[0].iter().flat_map(|a| rules[1].iter().map(move |b| (a, b))) {
            if self.shard.width == 1 || a.weight * b.weight > NEGLIGIBLE {
                let (standard, away) = ([a.point, b.point], factor.spread([a.point, b.point]));
                let point = [level.mode[0] + away[0], level.mode[1] + away[1]];
                self.points.push(point);
                self.shares.push(
                    (a.weight * b.weight * volume).ln()
                        + 0.5 * (dot(&standard, &standard) - dot(&point, &point)),
                );
            }
        }
    }

    /// Expands every row at every node, and turns the shares into those of the posterior.
    fn weigh_nodes(&mut self) {
        self.expansions.clear();
        let mut scores = Vec::with_capacity(self.points.len());
        for (row, i) in self.rows.clone().enumerate() {
            let (observation, frequency) =
                (self.shard.rows.observations[i], self.shard.rows.frequencies[i]);
            scores.clear();
            scores.extend(self.points.iter().map(|point| self.score(row, *point)));
            self.model.distribution.expand_each(&scores, observation, &mut self.expansions);
            for (share, own) in self.shares.iter_mut().zip(&self.expansions[row * scores.len()..]) {
                *share += frequency * own.value;
            }
        }
        let largest = self.shares.iter().copied().fold(f64::MIN, f64::max);
        self.shares.iter_mut().for_each(|share| *share = (*share - largest).exp());
        let total: f64 = self.shares.iter().sum();
        self.shares.iter_mut().for_each(|share| *share /= total);
        self.sums.log_integral += largest + total.ln();
    }

    /// Lays the derivatives out as matrices. Those at a node with no share may be infinite, and are left out.
    fn list_derivatives(&mut self) {
        let ([slopes, curvatures], n_points) = (&mut self.derivatives, self.points.len());
        slopes.resize(self.rows.len(), n_points);
        curvatures.resize(self.rows.len(), n_points);
        let frequencies = &self.shard.rows.frequencies[self.rows.clone()];
        for (row, (expansions, frequency)) in
            self.expansions.chunks_exact(n_points).zip(frequencies).enumerate()
        {
            let outputs = slopes.row_mut(row).iter_mut().zip(curvatures.row_mut(row));
            for ((slope, curvature), (own, share)) in
                outputs.zip(expansions.iter().zip(&self.shares))
            {
                (*slope, *curvature) = if *share > 0.0 {
                    (frequency * own.slope, frequency * own.curvature)
                } else {
                    (0.0, 0.0)
                };
            }
        }
    }

    /// The rows' slopes at each node in θ and the fixed effects.
    fn add_row_slopes(&mut self) {
        let (Model { parameters, loadings, .. }, design) = (self.model, &self.shard.rows.design);
        let design = View::new(design.band(self.rows.clone()), self.rows.len(), design.n_columns());
        let of_columns = self.derivatives[0].t().times(design);
        self.slopes.reset(self.points.len(), parameters.fixed.end);
        for (k, point) in self.points.iter().enumerate() {
            let ((random, sides), slopes) =
                (of_columns.row(k).split_at(self.shard.width), self.slopes.row_mut(k));
            slopes[parameters.fixed.clone()].copy_from_slice(&sides[..parameters.fixed.len()]);
            for (slope, entry) in slopes.iter_mut().zip(&loadings.entries) {
                *slope = random[entry.places[0].0] * point[entry.places[0].1];
            }
        }
    }

    /// The posterior means of the rows' curvatures in them.
    fn add_row_curvatures(&mut self) {
        let Model { parameters, loadings, .. } = self.model;
        // Each row's mean of its curvature times 1, u₀, u₁, u₀², u₀u₁ and u₁².
        let mut powers = Matrix::zeros(self.points.len(), 6);
        for (k, (&[u, v], share)) in self.points.iter().zip(&self.shares).enumerate() {
            axpy(*share, &[1.0, u, v, u * u, u * v, v * v], powers.row_mut(k));
        }
        let means = self.derivatives[1].times(powers.view());
        for (i, means) in self.rows.clone().zip(means.rows().iter()) {
            let (random, sides) = self.shard.rows.design.row(i).split_at(self.shard.width);
            let (first, second) = (&means[1..], &means[3..]);
            self.weights.push(means[0]);
            for (j, (a, b)) in loadings.entries.iter().map(|entry| entry.places[0]).enumerate() {
                let line = self.sums.information.row_mut(j);
                axpy(random[a] * first[b], sides, &mut line[parameters.fixed.clone()]);
                for (line, (c, d)) in
                    line.iter_mut().zip(loadings.entries.iter().map(|entry| entry.places[0]))
                {
                    *line += random[a] * random[c] * second[b + d];
                }
            }
        }
    }

    /// The same in the family's own parameters.
    fn add_family(&mut self) {
        let (Model { parameters, loadings, neighbours, distribution, .. }, n_points) =
            (self.model, self.points.len());
        let (first, mut earlier) = (parameters.family.start, Matrix::default());
        for (row, i) in self.rows.clone().enumerate().filter(|_| !parameters.family.is_empty()) {
            let (observation, frequency) =
                (self.shard.rows.observations[i], self.shard.rows.frequencies[i]);
            let (involved, (random, sides)) = (
                neighbours.involved(observation),
                self.shard.rows.design.row(i).split_at(self.shard.width),
            );
            let constant = distribution.log_constant(observation);
            earlier.reset(involved.len(), n_points);
            for (place, j) in involved.clone().enumerate() {
                let constants =
                    neighbours.pairs[j].each_ref().map(|other| other.log_constant(observation));
                let (mut with_score, mut with_effects) = (0.0, Pair::default());
                for k in (0..n_points).filter(|k| self.shares[*k] > NEGLIGIBLE) {
                    let (score, share) =
                        (self.score(row, self.points[k]), frequency * self.shares[k]);
                    let [below, above] = neighbours.pairs[j]
                        .each_ref()
                        .map(|other| other.expand(score, observation));
                    let values = [below.value + constants[0], above.value + constants[1]];
                    earlier[(place, k)] = neighbours.slope(values);
                    self.slopes[(k, first + j)] += frequency * earlier[(place, k)];
                    let here = self.expansions[row * n_points + k].value + constant;
                    self.sums.information[(first + j, first + j)] +=
                        share * neighbours.curvature(values, here);
                    for other in 0..place {
                        self.sums.information[(first + involved.start + other, first + j)] +=
                            share * earlier[(other, k)] * earlier[(place, k)];
                    }
                    let mixed = -share * neighbours.slope([below.slope, above.slope]);
                    with_score += mixed;
                    axpy(mixed, &self.points[k], &mut with_effects);
                }
                axpy(
                    with_score,
                    sides,
                    &mut self.sums.information.row_mut(first + j)[parameters.fixed.clone()],
                );
                for (entry, (a, b)) in
                    loadings.entries.iter().map(|entry| entry.places[0]).enumerate()
                {
                    self.sums.information[(entry, first + j)] += random[a] * with_effects[b];
                }
            }
        }
    }

    /// Adds the slopes' posterior mean, and takes their variance from the information.
    fn add_slopes(&mut self) {
        let mut mean = vec![0.0; self.slopes.n_columns()];
        self.slopes
            .rows()
            .iter()
            .zip(&self.shares)
            .for_each(|(slopes, share)| axpy(*share, slopes, &mut mean));
        axpy(1.0, &mean, &mut self.sums.slopes);
        for (k, share) in self.shares.iter().enumerate() {
            self.slopes
                .row_mut(k)
                .iter_mut()
                .zip(&mean)
                .for_each(|(slope, mean)| *slope = (*slope - mean) * share.sqrt());
        }
        self.slopes.t().add_product(-1.0, self.slopes.view(), self.sums.information.values_mut());
    }
}
