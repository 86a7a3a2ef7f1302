//! Studies in which one effect is known.

use mtrl_linalg::Random;
use mtrl_model::{Column, LossKind, Table};

/// The effect of `x`, on the link's scale.
pub const EFFECT: f64 = 0.4;
pub const TRIALS: usize = 20;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Design {
    /// Each task has an intercept and a slope of its own.
    OwnSlopes,
    /// Whole tasks are treated.
    BetweenTasks,
    /// Twelve more columns do nothing.
    IdleColumns,
    /// One of eight arms works.
    EightArms,
    /// The effect differs between twelve items, which all tasks meet.
    ItemSlopes,
    /// Tasks switch one after another, and each has good and bad periods.
    SteppedWedge,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Target {
    Normal,
    /// Log-normal noise that grows with the size of `x`.
    Skewed,
    /// Negative-binomial counts, fitted as Poisson's.
    WideCounts,
    NegativeBinomial,
    Logistic,
    /// Successes whose chance differs from row to row, fitted as binomial.
    WideSuccesses,
    Ordinal,
    Gamma,
    Lognormal,
    Tweedie,
    /// Shares, some of them exactly 0 or 1.
    Beta,
    /// Gamma amounts behind a hurdle that depends on `x`.
    Hurdle,
    /// Poisson counts with extra zeros that do.
    Inflated,
}

#[derive(Debug, Clone, Copy)]
pub struct Size {
    pub tasks: usize,
    pub rows: usize,
}

/// One row, before its target is drawn.
struct Row {
    task: usize,
    x: f64,
    level: usize,
    score: f64,
}

impl Design {
    pub const ALL: [Self; 6] = [
        Self::OwnSlopes,
        Self::BetweenTasks,
        Self::IdleColumns,
        Self::EightArms,
        Self::ItemSlopes,
        Self::SteppedWedge,
    ];

    /// The name that the known effect is reported under.
    pub fn effect(self) -> &'static str {
        if self == Self::EightArms { "level=7" } else { "x" }
    }

    fn levels(self) -> usize {
        match self {
            Self::EightArms => 8,
            Self::ItemSlopes => 12,
            Self::SteppedWedge => 4,
            _ => 1,
        }
    }

    fn rows(self, size: Size, random: &mut Random) -> Vec<Row> {
        let mut normals = |count: usize, deviation: f64| {
            Vec::from_iter((0..count).map(|_| deviation * random.normal()))
        };
        let (intercepts, slopes, periods) =
            (normals(size.tasks, 0.6), normals(size.tasks, 0.25), normals(4 * size.tasks, 0.3));
        let (items, item_slopes, numbers) =
            (normals(12, 0.4), normals(12, 0.3), normals(size.tasks * size.rows, 1.0));
        let row = |(i, number): (usize, f64)| {
            let (task, level) = (i / size.rows, i % self.levels());
            let (x, more) = match self {
                Self::OwnSlopes => (number, slopes[task] * number),
                Self::BetweenTasks => ((task % 2) as f64, 0.0),
                Self::IdleColumns => (number, 0.0),
                Self::EightArms => (number, EFFECT * f64::from(level == 7)),
                Self::ItemSlopes => (number, items[level] + item_slopes[level] * number),
                Self::SteppedWedge => {
                    (f64::from(level > task % 3), 0.1 * level as f64 + periods[4 * task + level])
                }
            };
            Row { task, x, level, score: intercepts[task] + EFFECT * x + more }
        };
        numbers.into_iter().enumerate().map(row).collect()
    }

    /// Training rows, and test rows that differ from them in their targets alone.
    pub fn draw(
        self,
        target: Target,
        size: Size,
        random: &mut Random,
    ) -> anyhow::Result<[Table; 2]> {
        let rows = self.rows(size, random);
        let text = |of: fn(&Row) -> usize| {
            Column::Text(rows.iter().map(|row| Some(of(row).to_string())).collect())
        };
        let mut columns = vec![
            ("task".to_owned(), text(|row| row.task)),
            ("x".into(), Column::Numbers(rows.iter().map(|row| row.x).collect())),
        ];
        columns.extend((self.levels() > 1).then(|| ("level".into(), text(|row| row.level))));
        columns.extend(
            (target == Target::WideSuccesses)
                .then(|| ("trials".into(), Column::Numbers(vec![TRIALS as f64; rows.len()]))),
        );
        for j in (0..12).filter(|_| self == Self::IdleColumns) {
            columns.push((
                format!("idle{j}"),
                Column::Numbers(rows.iter().map(|_| random.normal()).collect()),
            ));
        }
        let mut table = || {
            let targets =
                Column::Numbers(rows.iter().map(|row| target.draw(row, random)).collect());
            Table::new(columns.iter().cloned().chain([("y".into(), targets)]))
        };
        Ok([table()?, table()?])
    }
}

impl Target {
    pub const ALL: [Self; 13] = [
        Self::Normal,
        Self::Skewed,
        Self::WideCounts,
        Self::NegativeBinomial,
        Self::Logistic,
        Self::WideSuccesses,
        Self::Ordinal,
        Self::Gamma,
        Self::Lognormal,
        Self::Tweedie,
        Self::Beta,
        Self::Hurdle,
        Self::Inflated,
    ];

    pub fn loss(self) -> LossKind {
        match self {
            Self::Normal | Self::Skewed => LossKind::Squared,
            Self::WideCounts | Self::Inflated => LossKind::Poisson,
            Self::Gamma | Self::Hurdle => LossKind::Gamma,
            Self::Lognormal => LossKind::Lognormal,
            Self::Tweedie => LossKind::Tweedie,
            Self::Beta => LossKind::Beta,
            Self::NegativeBinomial => LossKind::NegativeBinomial,
            Self::Logistic => LossKind::Logistic,
            Self::WideSuccesses => LossKind::Binomial,
            Self::Ordinal => LossKind::Ordinal,
        }
    }

    fn draw(self, &Row { x, score, .. }: &Row, random: &mut Random) -> f64 {
        let logistic = |random: &mut Random| (exponential(random) / exponential(random)).ln();
        match self {
            Self::Normal => 5.0 + score + random.normal(),
            Self::Skewed => {
                5.0 + score + (0.5 + 0.5 * x.abs()) * ((0.7 * random.normal() - 0.245).exp() - 1.0)
            }
            Self::WideCounts | Self::NegativeBinomial => {
                poisson(0.5 * gamma(2.0, random) * (1.5 + score).exp(), random)
            }
            Self::Logistic => f64::from(score + logistic(random) > 0.0),
            Self::WideSuccesses => {
                // Pólya's urn gives a beta-binomial count.
                let chance = 1.0 / (1.0 + (-score).exp());
                let draw = |hits: f64, trial: usize| {
                    hits + f64::from(random.uniform() * (8 + trial) as f64 <= 8.0 * chance + hits)
                };
                (0..TRIALS).fold(0.0, draw)
            }
            Self::Hurdle | Self::Inflated if logistic(random) > 1.0 - 0.5 * x => 0.0,
            Self::Inflated => poisson((1.0 + score).exp(), random),
            Self::Gamma | Self::Hurdle => 20.0 * score.exp() * gamma(2.0, random),
            Self::Lognormal => (3.0 + score + 0.8 * random.normal()).exp(),
            Self::Tweedie => {
                // The power is 1.5, so that the claims' number and their size grow alike.
                let root = (0.5 * score).exp();
                30.0 * root * gamma(poisson(1.5 * root, random), random)
            }
            Self::Beta => match score + logistic(random) {
                ..-3.0 => 0.0,
                3.0.. => 1.0,
                _ => {
                    let [first, second] =
                        [score, -score].map(|own| gamma(10.0 / (1.0 + (-own).exp()), random));
                    first / (first + second)
                }
            },
            Self::Ordinal => {
                let latent = score + logistic(random);
                [-1.5, 0.0, 1.5].iter().filter(|cut| latent > **cut).count() as f64
            }
        }
    }
}

fn exponential(random: &mut Random) -> f64 {
    -(1.0 - random.uniform()).ln()
}

/// A sum of exponential variables, with the fraction of the `shape` by Jöhnk's (1964) method.
fn gamma(shape: f64, random: &mut Random) -> f64 {
    let whole: f64 = (0..shape as usize).map(|_| exponential(random)).sum();
    while shape.fract() > 0.0 {
        let [first, second] =
            [shape.fract(), 1.0 - shape.fract()].map(|own| random.uniform().powf(own.recip()));
        if first + second <= 1.0 {
            return whole + exponential(random) * first / (first + second);
        }
    }
    whole
}

/// The arrivals in a time of `mean`.
fn poisson(mean: f64, random: &mut Random) -> f64 {
    std::iter::successors(Some(0.0), |time| Some(time + exponential(random)))
        .skip(1)
        .take_while(|time| *time < mean)
        .count() as f64
}
