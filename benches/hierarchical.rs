//! One fit of the mixed model on one thread, to the tasks of `solvers.rs`.

use criterion::Criterion;
use mtrl_auto::{Input, Options, Problem, hierarchical};
use mtrl_data::{Environment, EnvironmentKind};
use mtrl_family::LossKind;

fn main() -> Result<(), mtrl_data::Error> {
    rayon::ThreadPoolBuilder::new().num_threads(1).build_global().expect("no pool exists yet");
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let mut options = Options::new(vec![Input::Number; 20]);
    (options.rank, options.task_traits) = (Some(3), false);
    for (kind, loss) in [
        (EnvironmentKind::Linear, LossKind::Squared),
        (EnvironmentKind::Halfspace, LossKind::Logistic),
    ] {
        let tasks = Environment::new(kind, 20, 3, 0.3, 0)?.sample(0..100, 30, 0)?;
        let problem = Problem::new(&tasks, loss.likelihood().expect("it is no hinge"));
        criterion.bench_function(&format!("{loss}/hierarchical"), |bencher| {
            bencher.iter(|| hierarchical(&problem, &options).expect("the options are valid"))
        });
    }
    Ok(())
}
