//! Each family wins in the environment that it was made for, and carries that over to new tasks.

use mtrl_data::EnvironmentKind::{self, *};
use mtrl_data::{Environment, Tasks};
use mtrl_opt::*;

use crate::support::{environment, nmse};

fn test_error(source: &Environment, learner: &dyn Learner, tasks: usize, samples: usize) -> f64 {
    let fit = learner
        .fit(&source.sample(0..tasks, samples, 0).unwrap(), &Options::new(Loss::Squared))
        .unwrap();
    nmse(&fit.learned, &source.sample(0..tasks, 30, 1).unwrap())
}

#[test]
fn relu_atoms_recover_a_planted_relu_dictionary() {
    for seed in 0..3 {
        let source = Environment::new(Relu, 20, 4, 0.1, seed).unwrap();
        let linear = Dictionary::new(4, 5.0);
        assert!(test_error(&source, &linear, 200, 50) > 0.15);
        let error = test_error(&source, &linear.activation(Activation::Relu), 200, 50);
        assert!(error <= 0.03, "seed {seed}: {error}");
    }
}

#[test]
fn sparse_coding_recovers_an_overcomplete_dictionary() {
    for seed in 0..3 {
        let source = Environment::new(Sparse, 20, 30, 0.1, seed).unwrap();
        let error = test_error(&source, &SparseCoding::new(30, 1.5), 600, 15);
        assert!(error <= 0.10, "seed {seed}: {error}");
    }
}

#[test]
fn adapting_beats_learning_a_new_task_alone() {
    let cases: Vec<(EnvironmentKind, usize, Box<dyn Learner>)> = vec![
        (Offset, 1, Box::new(Pooled::new(0.01))),
        (Offset, 1, Box::new(SharedOffset::new(0.3, 0.001))),
        (Linear, 2, Box::new(Dictionary::new(2, 4.0))),
        (Linear, 2, Box::new(Trace::new(0.05))),
        (Support, 3, Box::new(GroupLasso::new(0.05))),
        (Sparse, 12, Box::new(SparseCoding::new(12, 1.5))),
        (Relu, 2, Box::new(Dictionary::new(2, 4.0).activation(Activation::Relu))),
        (Relu, 2, Box::new(Kernel::new(2, 30.0, 4.0).landmarks(150))),
        (Relu, 2, Box::new(Network::new(&[16], 2, 0.001))),
    ];
    let options = Options::new(Loss::Squared);
    for (case, (kind, rank, learner)) in cases.into_iter().enumerate() {
        let source = environment(kind, 12, rank, 0.1);
        let learned =
            learner.fit(&source.sample(0..120, 25, 0).unwrap(), &options).unwrap().learned;
        let (few, test) =
            (source.sample(120..180, 8, 0).unwrap(), source.sample(120..180, 50, 1).unwrap());
        let alone = [1e-3, 1e-2, 1e-1, 1.0].map(|penalty| {
            nmse(&Independent::ridge(penalty).fit(&few, &options).unwrap().learned, &test)
        });
        let adapted = nmse(&learned.adapt(&few, &options).unwrap().learned, &test);
        assert!(
            alone.iter().all(|alone| adapted < 0.8 * alone),
            "case {case}: {adapted} against {alone:?}"
        );
    }
}

/// With one task, one atom and every row a landmark, the model is kernel interpolation.
#[test]
fn the_exact_kernel_interpolates() {
    let inputs = mtrl_data::Matrix::new(2, 1, vec![0.0, 1.0]).unwrap();
    let tasks = Tasks::new(inputs, vec![1.0, -2.0], &[2]).unwrap();
    let learned = Kernel::new(1, 100.0, 1.0)
        .fit(&tasks, &Options::new(Loss::Squared).tolerance(1e-14))
        .unwrap()
        .learned;
    let kernel = |distance: f64| (-0.5 * distance * distance).exp();
    let k = kernel(1.0);
    let expected = ((1.0 + 2.0 * k) * kernel(0.3) + (-2.0 - k) * kernel(0.7)) / (1.0 - k * k);
    assert!((learned.score(Some(0), &[0.3]) - expected).abs() < 1e-6);
}
