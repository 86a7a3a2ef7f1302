//! The rows of one task, in the order of time.

use mtrl_linalg::Matrix;

/// One task's rows. Each list has an entry for each of them.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Series {
    /// Their times, in steps and ascending.
    pub positions: Vec<f64>,
    /// Their targets.
    pub targets: Vec<f64>,
    /// Their weights, which divide the variance of white noise.
    pub weights: Vec<f64>,
    /// Their other columns, in standard units.
    pub columns: Matrix,
}

impl Series {
    /// A series with no weights or other columns, from each row's position and target.
    pub fn new(rows: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let (positions, targets): (Vec<f64>, Vec<f64>) = rows.into_iter().unzip();
        Self {
            weights: vec![1.0; targets.len()],
            columns: Matrix::zeros(targets.len(), 0),
            positions,
            targets,
        }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.positions.len()
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.positions.is_empty()
    }

    /// Some neighbouring `rows`.
    pub(crate) fn part(&self, rows: std::ops::Range<usize>) -> Self {
        Self {
            positions: self.positions[rows.clone()].to_vec(),
            targets: self.targets[rows.clone()].to_vec(),
            weights: self.weights[rows.clone()].to_vec(),
            columns: self.columns.block(rows, 0..self.columns.n_columns()),
        }
    }

    /// The root mean square of the changes from one target to the next.
    pub(crate) fn usual_step(&self) -> f64 {
        let squares: f64 = self.targets.windows(2).map(|pair| (pair[1] - pair[0]).powi(2)).sum();
        (squares / (self.len() as f64 - 1.0)).sqrt()
    }

    /// Its last rows, but no more than `most`.
    pub(crate) fn tail(&self, most: usize) -> Self {
        self.part(self.len().saturating_sub(most)..self.len())
    }

    /// The rows after one position, up to and with another.
    pub fn between(&self, after: f64, until: f64) -> Self {
        let [first, end] =
            [after, until].map(|limit| self.positions.partition_point(|own| *own <= limit));
        self.part(first..end)
    }
}
