//! How each family's time grows with the table.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use anyhow::ensure;
use mtrl_linalg::Random;
use mtrl_model::{Family, LossKind, Support};

use crate::process::Bench;

/// The rows, tasks and levels of the first table, and then of those with ten times one of them. More tasks bring their rows.
const SIZES: [[usize; 3]; 4] =
    [[10_000, 500, 100], [100_000, 500, 100], [100_000, 5000, 100], [10_000, 500, 1000]];
/// None of those may take more than this many times as long.
const LIMIT: f64 = 15.0;
const TRIALS: usize = 8;

pub fn run(bench: &Bench, model: Family) -> anyhow::Result<()> {
    let (out, mut failures) = (&mut io::stdout(), 0);
    writeln!(
        out,
        "| Loss | CPU time | Ten times the rows | The tasks | The levels |\n{}|",
        "|---".repeat(5)
    )?;
    for loss in LossKind::ALL.iter().filter(|loss| loss.likelihood().is_some()) {
        let role = if loss.support() == Support::Successes { "--trials" } else { "--ignore" };
        let command = format!("fit rows.csv --model {model} --loss {loss} {role} n -o model.mtrl");
        let mut seconds = Vec::new();
        for size in SIZES {
            plant(*loss, size, File::create(bench.path("rows.csv"))?)?;
            seconds
                .push(bench.mtrl(&command, 1, if seconds.is_empty() { 2 } else { 1 })?.cpu_seconds);
        }
        write!(out, "| {loss} | {:.2} s |", seconds[0])?;
        for ratio in seconds[1..].iter().map(|own| own / seconds[0]) {
            write!(out, " {ratio:.1}×{} |", if ratio > LIMIT { " **slow**" } else { "" })?;
            failures += usize::from(ratio > LIMIT);
        }
        writeln!(out)?;
    }
    ensure!(failures == 0, "{failures} cells are beyond {LIMIT} times");
    Ok(())
}

/// Tasks with an intercept and a slope of their own, three numbers and a crossed category.
fn plant(loss: LossKind, [rows, tasks, levels]: [usize; 3], file: File) -> io::Result<()> {
    let (random, mut out) = (&mut Random::new(0, &[]), BufWriter::new(file));
    let [intercepts, slopes, effects] =
        [tasks, tasks, levels].map(|count| Vec::from_iter((0..count).map(|_| random.normal())));
    writeln!(out, "task,y,n,item,a,b,c")?;
    for _ in 0..rows {
        let (task, level, [a, b, c]) =
            (random.below(tasks), random.below(levels), [(); 3].map(|()| random.normal()));
        let score = 0.5 * (intercepts[task] + (1.0 + 0.5 * slopes[task]) * a - b + effects[level]);
        writeln!(
            out,
            "t{task},{},{TRIALS},i{level},{a:.4},{b:.4},{c:.4}",
            draw(loss, score, random)
        )?;
    }
    out.flush()
}

fn draw(loss: LossKind, score: f64, random: &mut Random) -> f64 {
    let noisy = score + 0.5 * random.normal();
    let chance = 1.0 / (1.0 + (-noisy).exp());
    let mut successes = |trials: usize, chance: f64| {
        (0..trials).filter(|_| random.uniform() < chance).count() as f64
    };
    match loss.support() {
        Support::Number => noisy,
        Support::TwoClasses => successes(1, chance),
        Support::Successes if loss == LossKind::BetaBinomial => successes(TRIALS, chance),
        Support::Successes => successes(TRIALS, 1.0 / (1.0 + (-score).exp())),
        Support::Count => {
            successes(200, if loss == LossKind::Poisson { score } else { noisy }.exp() / 200.0)
        }
        Support::Amount if loss == LossKind::Tweedie => successes(2, chance) * noisy.exp(),
        Support::Amount => noisy.exp(),
        Support::Share => chance,
        Support::OrderedClasses | Support::Classes => successes(2, chance),
    }
}
