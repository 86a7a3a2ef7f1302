//! The subcommands, one file each. A file has an `Args` whose doc comment is the command's help
//! and whose `after_help` is an example, and a `run`.

mod adapt;
mod bounds;
mod compare;
mod completions;
mod evaluate;
mod fit;
mod forecast;
mod inspect;
mod means;
mod plan;
mod predict;
mod score;
mod simulate;
mod stability;
mod sweep;
mod transform;

/// In the order that `mtrl --help` lists them.
#[derive(Debug, clap::Subcommand)]
#[allow(clippy::large_enum_variant, reason = "a process holds one")]
pub enum Command {
    Fit(fit::Args),
    Predict(predict::Args),
    Forecast(forecast::Args),
    Score(score::Args),
    Adapt(adapt::Args),
    Update(adapt::UpdateArgs),
    Transform(transform::Args),
    Inspect(inspect::Args),
    Means(means::Args),
    Compare(compare::Args),
    Evaluate(evaluate::Args),
    Simulate(simulate::Args),
    Sweep(sweep::Args),
    Bounds(bounds::Args),
    Stability(stability::Args),
    Plan(plan::Args),
    Completions(completions::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Fit(args) => fit::run(args),
            Self::Predict(args) => predict::run(args),
            Self::Forecast(args) => forecast::run(args),
            Self::Score(args) => score::run(args),
            Self::Adapt(args) => adapt::run(args),
            Self::Update(args) => adapt::update(args),
            Self::Transform(args) => transform::run(args),
            Self::Inspect(args) => inspect::run(args),
            Self::Means(args) => means::run(args),
            Self::Compare(args) => compare::run(args),
            Self::Evaluate(args) => evaluate::run(args),
            Self::Simulate(args) => simulate::run(args),
            Self::Sweep(args) => sweep::run(args),
            Self::Bounds(args) => bounds::run(args),
            Self::Stability(args) => stability::run(args),
            Self::Plan(args) => plan::run(args),
            Self::Completions(args) => completions::run(args),
        }
    }
}
