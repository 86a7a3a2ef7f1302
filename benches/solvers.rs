//! One fit of each penalised model on one thread: 100 tasks of 30 rows and 20 features, at rank 3.

use std::time::Duration;

use criterion::Criterion;
use mtrl_data::{Environment, EnvironmentKind};
use mtrl_opt::*;

fn main() -> Result<(), mtrl_data::Error> {
    rayon::ThreadPoolBuilder::new().num_threads(1).build_global().expect("no pool exists yet");
    let criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1));
    let mut criterion = criterion.sample_size(10).configure_from_args();
    let dictionary = Dictionary::new(3, 3.0);
    let learners: [(&str, &dyn Learner); 11] = [
        ("independent", &Independent::ridge(0.1)),
        ("pooled", &Pooled::new(0.1)),
        ("shared-offset", &SharedOffset::new(0.1, 0.01)),
        ("trace", &Trace::new(0.05)),
        ("group-lasso", &GroupLasso::new(0.05)),
        ("dictionary, alternating", &dictionary.clone().solver(Solver::Alternating)),
        ("dictionary, projected", &dictionary.clone().solver(Solver::Projected)),
        ("dictionary, relu", &dictionary.clone().activation(Activation::Relu)),
        ("sparse-coding", &SparseCoding::new(6, 3.0)),
        ("kernel", &Kernel::new(3, 10.0, 5.0).landmarks(100)),
        ("network", &Network::new(&[32], 3, 0.001)),
    ];
    for (kind, loss) in
        [(EnvironmentKind::Linear, Loss::Squared), (EnvironmentKind::Halfspace, Loss::Logistic)]
    {
        let tasks = Environment::new(kind, 20, 3, 0.3, 0)?.sample(0..100, 30, 0)?;
        let (options, mut group) =
            (Options::new(loss).intercept_penalty(1.0), criterion.benchmark_group(loss.name()));
        for (name, learner) in learners {
            group.bench_function(name, |b| {
                b.iter(|| learner.fit(&tasks, &options).expect("the settings are valid"))
            });
        }
        group.finish();
    }
    Ok(())
}
