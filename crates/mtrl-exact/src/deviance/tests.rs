//! Each deviance against its own differences, and the normal one against the textbook's dense formula.

use mtrl_data::Tasks;
use mtrl_family::{LossKind, Support};
use mtrl_linalg::{Matrix, Random, dot, eigen};
use mtrl_spec::{Block, FixedTerm, Grouping, Part, RandomTerm, Response, Spec, Variance};

use super::gaussian::Gaussian;
use super::laplace::Laplace;
use super::modes::Modes;
use super::parameters::Parameters;
use super::quadrature::Quadrature;
use crate::design::basis::Basis;
use crate::design::layout::Layout;
use crate::design::loadings::{Entry, Loadings};
use crate::design::rows;
use crate::newton::Objective;
use crate::problem::{Method, Problem};
use crate::system::equations::Equations;

const ITEMS: Grouping = Grouping::Category { input: 2, levels: 5 };

/// Nine tasks whose inputs are two numbers, an item and the trials.
fn tasks(support: Support, random: &mut Random) -> Tasks {
    let sizes: Vec<usize> = (0..9).map(|_| 3 + random.below(8)).collect();
    let mut inputs = Matrix::zeros(sizes.iter().sum(), 4);
    let mut targets = Vec::new();
    for i in 0..inputs.n_rows() {
        let row = [random.normal(), random.normal(), random.below(5) as f64, 4.0];
        inputs.row_mut(i).copy_from_slice(&row);
        let score = row[0] + 0.5 * row[2] + (i / 7) as f64 % 3.0 * row[1] + random.normal();
        targets.push(match support {
            Support::Number => score,
            Support::TwoClasses => (score - 1.0).signum(),
            Support::Amount => score.exp(),
            Support::Share => 1.0 / (1.0 + (-score).exp()),
            _ => score.round().clamp(0.0, 2.0),
        });
    }
    Tasks::new(inputs, targets, &sizes).unwrap()
}

fn columns(count: usize) -> Vec<Block> {
    let number = |input| Block::product(vec![Part::Number { input, mean: 0.0 }]);
    [Block::Constant, number(0), number(1)][..count].to_vec()
}

/// One grouping with slopes; crossed slopes, with a reduced rank; and a process beside an intercept.
fn structures() -> [Vec<RandomTerm>; 3] {
    let steps = mtrl_spec::Steps { length: 1.0, are_whole: true };
    let knots = [
        (None, Some(-1.0), Some(0.0)),
        (Some(-1.0), Some(0.0), Some(2.0)),
        (Some(0.0), Some(2.0), None),
        (Some(-1.0), None, Some(2.0)),
    ];
    let knot = |(before, at, after)| {
        Block::product(vec![Part::Knot(mtrl_spec::Knot {
            input: 0,
            before,
            at,
            after,
            steps,
            phi: 0.5,
        })])
    };
    [
        vec![
            RandomTerm::correlated(Grouping::Task, columns(1), 1),
            RandomTerm::correlated(Grouping::Task, knots.map(knot).to_vec(), 4),
        ],
        vec![RandomTerm::correlated(Grouping::Task, columns(2), 2)],
        vec![
            RandomTerm::correlated(Grouping::Task, columns(3), 2),
            RandomTerm::correlated(ITEMS, columns(2), 2),
        ],
    ]
}

fn spec(loss: LossKind, tasks: &Tasks, random: Vec<RandomTerm>) -> Spec {
    let mut likelihood = loss.likelihood().unwrap();
    likelihood.set_classes(3);
    let size_input = (loss.support() == Support::Successes).then_some(3);
    let mut spec = Spec::new(Response::new(likelihood, size_input, tasks).unwrap(), 4);
    spec.fixed.extend(
        columns(2).into_iter().map(|block| FixedTerm::new(block, Variance::fixed(Variance::FLAT))),
    );
    Spec { random, ..spec }
}

fn equations(problem: &Problem<'_>) -> Equations {
    let mut layout = Layout::new(problem.spec, problem.tasks).unwrap();
    let mut shards = rows::read(problem, &layout).unwrap();
    Basis::apply(&mut shards, problem.spec, &mut layout, 1.0).unwrap();
    Equations::new(layout, shards).unwrap()
}

#[track_caller]
fn check_gradient(objective: &mut dyn Objective, start: &[f64], random: &mut Random, about: &str) {
    const STEP: f64 = 1e-3;
    let point: Vec<f64> = start.iter().map(|own| own + 0.05 * random.normal()).collect();
    for (j, slope) in objective.evaluate(&point).unwrap().gradient.into_iter().enumerate() {
        let [below, above] = [-STEP, STEP].map(|step| {
            let mut moved = point.clone();
            moved[j] += step;
            objective.evaluate(&moved).unwrap().value
        });
        let expected = (above - below) / (2.0 * STEP);
        assert!(
            (slope - expected).abs() < 0.01 * (1.0 + expected.abs()),
            "{about}, {j}: {slope}, {expected}"
        );
    }
}

#[test]
fn the_normal_gradients_are_those_of_the_deviances() {
    let random = &mut Random::new(1, &[]);
    for (structure, method) in
        structures().into_iter().flat_map(|own| [(own.clone(), Method::Reml), (own, Method::Ml)])
    {
        let tasks = tasks(Support::Number, random);
        let spec = spec(LossKind::Squared, &tasks, structure);
        let mut equations = equations(&Problem::new(&tasks, &spec, method));
        let start: Vec<f64> = Entry::list(&equations.layout).iter().map(Entry::start).collect();
        check_gradient(
            &mut Gaussian::new(&mut equations, method).unwrap(),
            &start,
            random,
            method.name(),
        );
    }
}

#[test]
fn so_are_those_of_every_other_family() {
    let random = &mut Random::new(2, &[]);
    let losses = LossKind::ALL
        .iter()
        .filter(|loss| **loss != LossKind::Squared && loss.likelihood().is_some());
    let [process, slopes, crossed] = structures();
    let usual = losses.clone().flat_map(|loss| [(*loss, slopes.clone()), (*loss, crossed.clone())]);
    for (loss, structure) in usual.chain(losses.map(|loss| (*loss, process.clone()))) {
        let tasks = tasks(loss.support(), random);
        let spec = spec(loss, &tasks, structure);
        let (mut equations, response) =
            (equations(&Problem::new(&tasks, &spec, Method::Ml)), &spec.response);
        let parameters = Parameters::new(&equations.layout, &response.likelihood, equations.n_rows);
        let (mut start, by_quadrature) = (
            parameters.start(&equations.layout),
            Quadrature::suits(&equations, &response.likelihood),
        );
        let loadings = Loadings::new(&equations.layout, &start);
        let mut modes = Modes::new(&mut equations, response.origin);
        let fixed = modes.start(&loadings, &parameters.likelihood(&start)).unwrap();
        start[parameters.fixed.clone()].copy_from_slice(&fixed);
        let mut laplace = Laplace::new(modes, parameters);
        check_gradient(&mut laplace, &start, random, loss.name());
        if by_quadrature {
            check_gradient(
                &mut Quadrature::new(&mut laplace),
                &start,
                random,
                &format!("{loss} by quadrature"),
            );
        }
    }
}

#[test]
fn the_normal_likelihood_is_that_of_all_the_rows_as_one_vector() {
    for seed in 0..5 {
        let tasks = tasks(Support::Number, &mut Random::new(seed, &[]));
        let [.., crossed] = structures();
        let spec = spec(LossKind::Squared, &tasks, crossed);
        let fit = crate::fit(&Problem::new(&tasks, &spec, Method::Ml)).unwrap();

        let (rows, count) = (tasks.rows(), tasks.n_rows());
        let task_of: Vec<usize> =
            (0..tasks.n_tasks()).flat_map(|t| tasks.range(t).map(move |_| t)).collect();
        let design = |i: usize| [1.0, rows.row(i)[0], rows.row(i)[1]];
        let noise = fit.model.likelihood().gaussian_variance().unwrap();
        let covariance = Matrix::from_fn(count, count, |i, j| {
            let shared = [task_of[i] == task_of[j], rows.row(i)[2] == rows.row(j)[2]];
            let terms = fit.components.iter().zip(shared).filter(|own| own.1).map(|(own, _)| {
                let width = own.covariance.n_rows();
                dot(&design(i)[..width], &own.covariance.apply(&design(j)[..width]))
            });
            terms.sum::<f64>() + noise * f64::from(i == j)
        });
        let residuals: Vec<f64> = (0..count)
            .map(|i| tasks.targets()[i] - dot(&design(i)[..2], &fit.inference.coefficients))
            .collect();
        let spectrum = eigen(&covariance).unwrap();
        let along = spectrum.vectors.apply(&residuals);
        let deviance: f64 = along
            .iter()
            .zip(&spectrum.values)
            .map(|(r, v)| r * r / v + (std::f64::consts::TAU * v).ln())
            .sum();
        assert!(
            fit.converged && (fit.log_likelihood + 0.5 * deviance).abs() < 1e-4,
            "{seed}: {deviance}"
        );
    }
}
