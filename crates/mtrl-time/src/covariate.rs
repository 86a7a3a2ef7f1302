//! The other columns of a series, such as prices and promotions.

use mtrl_data::Tasks;
use mtrl_spec::BLANK;

/// Each is one more state of every task, so there are no more than this,
const MOST: usize = 24;
/// and a category has one for each level only if it has this few.
const MOST_LEVELS: usize = 12;

/// A column that moves within tasks.
#[derive(Debug, Clone, Copy, PartialEq)]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum Covariate {
    /// An input in standard units. A blank counts as its mean.
    Number { input: usize },
    /// One if the input has the level.
    Level { input: usize, level: usize },
}

impl Covariate {
    /// Those of the `inputs` that move, or the ones whose moves go most with the targets'. Each input comes with its number of
    /// levels, which is zero for a number.
    pub(crate) fn list(tasks: &Tasks, inputs: impl Iterator<Item = (usize, usize)>) -> Vec<Self> {
        let of_input = |(input, levels): (usize, usize)| match levels {
            0 => vec![Self::Number { input }],
            1..=MOST_LEVELS => (1..levels).map(|level| Self::Level { input, level }).collect(),
            _ => Vec::new(),
        };
        let mut moving = Vec::from_iter(
            inputs.flat_map(of_input).filter_map(|own| Some((own.relevance(tasks)?, own))),
        );
        moving.sort_by(|a, b| b.0.total_cmp(&a.0));
        moving.into_iter().take(MOST).map(|own| own.1).collect()
    }

    /// The part of the targets' squares within tasks that a line in it takes up, unless it does not move within any.
    fn relevance(self, tasks: &Tasks) -> Option<f64> {
        let (mut products, mut squares) = (0.0, 0.0);
        for task in tasks.iter() {
            let values = Vec::from_iter(task.inputs.iter().map(|row| self.value(row)));
            let mean = values.iter().sum::<f64>() / values.len() as f64;
            products += values.iter().zip(task.targets).map(|(x, y)| (x - mean) * y).sum::<f64>();
            squares += values.iter().map(|x| (x - mean).powi(2)).sum::<f64>();
        }
        (squares > 1e-12).then(|| products * products / squares)
    }

    pub(crate) fn input(self) -> usize {
        let (Self::Number { input } | Self::Level { input, .. }) = self;
        input
    }

    pub(crate) fn value(self, row: &[f64]) -> f64 {
        match self {
            Self::Number { input } if row[input] == BLANK => 0.0,
            Self::Number { input } => row[input],
            Self::Level { input, level } => f64::from(row[input] == level as f64),
        }
    }
}
