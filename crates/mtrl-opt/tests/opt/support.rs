use mtrl_data::{Environment, EnvironmentKind, Tasks};
use mtrl_opt::*;

pub fn environment(kind: EnvironmentKind, dim: usize, rank: usize, noise: f64) -> Environment {
    Environment::new(kind, dim, rank, noise, 1).unwrap()
}

/// The mean squared error over the variance of the targets.
pub fn nmse(learned: &Learned, tasks: &Tasks) -> f64 {
    let (targets, count) = (tasks.targets(), tasks.n_rows() as f64);
    let mean = targets.iter().sum::<f64>() / count;
    2.0 * learned.risk(tasks, Loss::Squared).unwrap() * count
        / targets.iter().map(|y| (y - mean).powi(2)).sum::<f64>()
}

/// One small learner of every kind.
pub fn every_learner() -> Vec<(&'static str, Box<dyn Learner + Sync>)> {
    let dictionary = Dictionary::new(2, 2.0);
    vec![
        ("independent", Box::new(Independent::ridge(0.1))),
        ("independent in a ball", Box::new(Independent::ball(1.0))),
        ("pooled", Box::new(Pooled::new(0.1))),
        ("shared-offset", Box::new(SharedOffset::new(0.1, 0.01))),
        ("trace", Box::new(Trace::new(0.05))),
        ("group-lasso", Box::new(GroupLasso::new(0.05))),
        ("alternating", Box::new(dictionary.clone().solver(Solver::Alternating))),
        ("projected", Box::new(dictionary.clone().solver(Solver::Projected))),
        ("orthonormal", Box::new(dictionary.clone().constraint(Constraint::Orthonormal))),
        ("relu", Box::new(dictionary.clone().activation(Activation::Relu))),
        ("tanh", Box::new(dictionary.activation(Activation::Tanh))),
        ("sparse-coding", Box::new(SparseCoding::new(6, 1.5))),
        ("kernel", Box::new(Kernel::new(2, 3.0, 2.0).landmarks(20))),
        ("network", Box::new(Network::new(&[5], 2, 0.01))),
    ]
}
