//! `cargo xtask coverage`.

mod draw;

use std::io::{self, Write};

use anyhow::{Context, ensure};
use draw::{Design, EFFECT, Size, Target};
use mtrl_linalg::Random;
use mtrl_model::{Model, Roles, Settings};
use rayon::prelude::*;

use crate::Compute;

const SIZES: [Size; 2] = [Size { tasks: 12, rows: 16 }, Size { tasks: 48, rows: 24 }];
/// The least share of the 95% intervals that must hold the truth.
const FLOOR: f64 = 0.93;

/// Measure how often the default model's intervals hold the truth, on simulated studies
///
/// It fails if a design and a target together are clearly under 93%.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  cargo xtask coverage --studies 100")]
pub struct Args {
    /// The studies of each design, target and size
    #[arg(long, default_value_t = 250, value_name = "N", value_parser = clap::value_parser!(u64).range(2..))]
    studies: u64,
    #[command(flatten)]
    compute: Compute,
}

/// One study's results.
#[derive(Debug, Clone, Copy)]
struct Trial {
    error: f64,
    width: f64,
    holds: bool,
    /// The share of new targets in their 90% intervals, and their predicted total over their own.
    predictions: Option<[f64; 2]>,
}

fn trial(design: Design, target: Target, size: Size, mut random: Random) -> anyhow::Result<Trial> {
    let [training, test] = design.draw(target, size, &mut random)?;
    let (mut roles, mut settings) = (Roles::new(), Settings::default());
    (roles.trials, settings.loss) =
        ((target == Target::WideSuccesses).then(|| "trials".into()), Some(target.loss()));
    settings.zeros = matches!(target, Target::Hurdle | Target::Inflated);
    let model = Model::fit(training, &roles, &settings, None)?.model;
    let effect = model
        .estimates()?
        .effects
        .into_iter()
        .find(|own| own.feature == design.effect())
        .context("no such effect")?;
    let outcomes = model.outcomes(&test, &[])?;
    let total = |of: fn(&mtrl_model::Outcome) -> f64| outcomes.outcomes.iter().map(of).sum::<f64>();
    Ok(Trial {
        error: effect.estimate - EFFECT,
        width: effect.upper - effect.lower,
        holds: (effect.lower..=effect.upper).contains(&EFFECT),
        predictions: outcomes
            .scores()
            .coverage
            .map(|share| [share, total(|own| own.score) / total(|own| own.target)]),
    })
}

fn trials(
    design: Design,
    target: Target,
    size: Size,
    studies: u64,
    seed: u64,
) -> anyhow::Result<Vec<Trial>> {
    let random =
        |study| Random::new(seed, &[design as u64, target as u64, size.tasks as u64, study]);
    (0..studies).into_par_iter().map(|study| trial(design, target, size, random(study))).collect()
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (count, sum) = values.fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    sum / count
}

fn coverage<'a>(trials: impl IntoIterator<Item = &'a Trial>) -> f64 {
    mean(trials.into_iter().map(|own| f64::from(own.holds)))
}

/// The intervals' mean width over that which the estimates' own errors call for.
fn width(trials: &[Trial]) -> f64 {
    mean(trials.iter().map(|own| own.width))
        / (3.92 * mean(trials.iter().map(|own| own.error.powi(2))).sqrt())
}

/// Whether this many `studies` leave no doubt that a coverage is under the floor.
fn is_too_low(coverage: f64, studies: usize) -> bool {
    coverage < FLOOR - 2.0 * (FLOOR * (1.0 - FLOOR) / studies as f64).sqrt()
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    args.compute.start()?;
    let (out, mut failures) = (&mut io::stdout(), 0);
    let names: String = Design::ALL.iter().map(|design| format!(" {design:?} |")).collect();
    writeln!(
        out,
        "| Target |{names} Small | Large | Width | Predictions | Total |\n|{}",
        "---|".repeat(Design::ALL.len() + 6)
    )?;
    for target in Target::ALL {
        let mut cells = Vec::new();
        for (design, size) in
            Design::ALL.into_iter().flat_map(|design| SIZES.map(|size| (design, size)))
        {
            cells.push(trials(design, target, size, args.studies, args.compute.seed)?);
        }
        let by_design =
            Vec::from_iter(cells.chunks(SIZES.len()).map(|own| coverage(own.iter().flatten())));
        failures += by_design
            .iter()
            .filter(|own| is_too_low(**own, SIZES.len() * args.studies as usize))
            .count();
        let by_size =
            (0..SIZES.len()).map(|k| coverage(cells[k..].iter().step_by(SIZES.len()).flatten()));
        let shares: String = by_design
            .into_iter()
            .chain(by_size)
            .map(|own| format!(" {:.1}% |", 100.0 * own))
            .collect();
        let predictions = match [0, 1]
            .map(|k| mean(cells.iter().flatten().filter_map(|own| Some(own.predictions?[k]))))
        {
            [share, total] if share.is_finite() => format!("{:.1}% | {total:.3}", 100.0 * share),
            _ => "|".into(),
        };
        writeln!(
            out,
            "| {target:?} |{shares} {:.2} | {predictions} |",
            mean(cells.iter().map(|own| width(own)))
        )?;
    }
    ensure!(failures == 0, "{failures} of the cells are clearly under {FLOOR}");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slice_of_the_grid_covers_without_being_wide() {
        let targets = [
            Target::Skewed,
            Target::Logistic,
            Target::Normal,
            Target::WideSuccesses,
            Target::Normal,
            Target::WideCounts,
        ];
        let mut all = Vec::new();
        for (design, target) in Design::ALL.into_iter().zip(targets) {
            let own = trials(design, target, SIZES[0], 100, 1).unwrap();
            assert!(
                coverage(&own) >= 0.87 && width(&own) < 1.5,
                "{design:?}: {}, {}",
                coverage(&own),
                width(&own)
            );
            all.extend(own);
        }
        assert!(!is_too_low(coverage(&all), all.len()), "{}", coverage(&all));
        let [share, total] =
            [0, 1].map(|k| mean(all.iter().filter_map(|own| Some(own.predictions?[k]))));
        assert!((0.87..0.96).contains(&share) && (total - 1.0).abs() < 0.03, "{share}, {total}");
    }
}
