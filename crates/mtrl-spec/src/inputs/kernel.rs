//! Nyström's features of a Gaussian kernel on the numeric inputs (Williams and Seeger, 2001).

use std::collections::BTreeSet;

use mtrl_linalg::{Matrix, Random, Rows, dot, eigen};

use crate::cell::BLANK;

const LANDMARKS: usize = 250;
const CLUSTERED_ROWS: usize = 4000;
const LLOYD_STEPS: usize = 3;
/// Directions with less than this share of the kernel's variance are left out.
const LEAST_SHARE: f64 = 2e-5;
/// The features' total variance over that of the plain columns, so that the search for atoms, which
/// starts from the directions of most variance, sees them.
const PROMINENCE: f64 = 16.0;
/// The kernel is exp(−this × mean squared difference) over standardised cells, which makes its
/// bandwidth a third of the distance between two typical rows. Wider, it is little more than a line.
const SHARPNESS: f64 = 2.0;
/// A standardised cell counts as at most this far from the centre.
const REACH: f64 = 5.0;

/// A row's features are the kernel between it and each landmark, less `means`, times `projection`.
#[derive(Debug, Clone, PartialEq)]
pub struct Kernel {
    /// The inputs that distances are measured over.
    pub columns: Vec<KernelColumn>,
    /// Means of a few training rows each, or of one, over `columns`.
    pub landmarks: Matrix,
    /// Each landmark's mean kernel over the training rows.
    pub means: Vec<f64>,
    /// A row for each landmark, and a column for each feature.
    pub projection: Matrix,
}

/// (x − centre) · slope, and zero for a blank. The kernel is exp(−distance²) over these.
#[derive(Debug, Clone, Copy, PartialEq)]
#[allow(missing_docs, reason = "the formula explains the fields")]
pub struct KernelColumn {
    pub input: usize,
    pub centre: f64,
    pub slope: f64,
}

impl Kernel {
    /// The most features that one has.
    pub const MOST_FEATURES: usize = LANDMARKS;

    /// With landmarks drawn from `rows`, over `columns` that have unit variance.
    pub fn learn(
        rows: Rows<'_>,
        mut columns: Vec<KernelColumn>,
        random: &mut Random,
    ) -> Result<Self, mtrl_linalg::Error> {
        let narrowing = (SHARPNESS / columns.len() as f64).sqrt();
        columns.iter_mut().for_each(|column| column.slope *= narrowing);
        let landmarks = landmarks(rows, &columns, random);
        let gram = similarities(&landmarks, &landmarks);
        let count = gram.n_rows() as f64;
        let (sample, mut means) =
            (places(&columns, rows, rows.len().div_ceil(CLUSTERED_ROWS)), vec![0.0; gram.n_rows()]);
        let shares = vec![1.0 / sample.n_rows() as f64; sample.n_rows()];
        similarities(&sample, &landmarks).rows().accumulate(&shares, &mut means);
        let spectrum = eigen(&gram)?;
        let kept = spectrum.values.iter().filter(|value| **value > LEAST_SHARE * count).count();
        let gain = (PROMINENCE * columns.len() as f64).sqrt();
        let entry = |i: usize, k: usize| {
            rounded(gain * spectrum.vectors[(k, i)] / spectrum.values[k].sqrt())
        };
        Ok(Self {
            columns,
            means,
            projection: Matrix::from_fn(gram.n_rows(), kept, entry),
            landmarks,
        })
    }

    /// The number of features.
    pub fn width(&self) -> usize {
        self.projection.n_columns()
    }

    /// The features of each of `rows`.
    pub fn features(&self, rows: Rows<'_>) -> Matrix {
        let points = places(&self.columns, rows, 1);
        let mut centred = similarities(&points, &self.landmarks);
        (0..rows.len()).for_each(|i| mtrl_linalg::axpy(-1.0, &self.means, centred.row_mut(i)));
        centred.times(self.projection.view())
    }

    /// Whether a loaded kernel can be applied to rows of `n_inputs` cells.
    pub(crate) fn is_sound(&self, n_inputs: usize) -> bool {
        self.columns.iter().all(|column| column.input < n_inputs)
            && self.landmarks.n_columns() == self.columns.len()
            && [self.means.len(), self.projection.n_rows()] == [self.landmarks.n_rows(); 2]
    }
}

/// The centres of clusters of the rows, by a few steps of Lloyd's algorithm from distinct rows.
fn landmarks(rows: Rows<'_>, columns: &[KernelColumn], random: &mut Random) -> Matrix {
    let mut drawn: Vec<usize> = (0..rows.len()).collect();
    random.shuffle(&mut drawn);
    drawn.truncate(CLUSTERED_ROWS);
    let points =
        Matrix::from_fn(drawn.len(), columns.len(), |i, j| place(columns, j, rows.row(drawn[i])));
    let mut seen = BTreeSet::new();
    let is_new =
        |point: &&[f64]| seen.insert(point.iter().map(|x| x.to_bits()).collect::<Vec<_>>());
    let starts: Vec<&[f64]> = points.rows().iter().filter(is_new).take(LANDMARKS).collect();
    let mut centres = Matrix::from_fn(starts.len(), columns.len(), |k, j| starts[k][j]);
    for _ in 0..LLOYD_STEPS {
        let (likeness, mut counts) = (similarities(&points, &centres), vec![0.0; starts.len()]);
        for (point, own) in points.rows().iter().zip(likeness.rows().iter()) {
            let nearest =
                (0..own.len()).fold(0, |best, k| if own[k] > own[best] { k } else { best });
            counts[nearest] += 1.0;
            let centre = centres.row_mut(nearest).iter_mut().zip(point);
            centre.for_each(|(centre, x)| *centre += (x - *centre) / counts[nearest]);
        }
    }
    centres.values_mut().iter_mut().for_each(|x| *x = rounded(*x));
    centres
}

/// Coordinate `j` of a row's place.
fn place(columns: &[KernelColumn], j: usize, row: &[f64]) -> f64 {
    let (KernelColumn { input, centre, slope }, reach) =
        (columns[j], REACH * (SHARPNESS / columns.len() as f64).sqrt());
    if row[input] == BLANK { 0.0 } else { ((row[input] - centre) * slope).clamp(-reach, reach) }
}

/// The places of every `stride`-th row.
fn places(columns: &[KernelColumn], rows: Rows<'_>, stride: usize) -> Matrix {
    Matrix::from_fn(rows.len().div_ceil(stride), columns.len(), |i, j| {
        place(columns, j, rows.row(i * stride))
    })
}

fn similarities(points: &Matrix, landmarks: &Matrix) -> Matrix {
    let mut all = points.times(landmarks.t());
    let squares: Vec<f64> = landmarks.rows().iter().map(|own| dot(own, own)).collect();
    for (i, point) in points.rows().iter().enumerate() {
        let own = dot(point, point);
        all.row_mut(i)
            .iter_mut()
            .zip(&squares)
            .for_each(|(x, other)| *x = (2.0 * *x - own - other).exp());
    }
    all
}

/// To seven decimals, which halves the size of a model's text.
fn rounded(value: f64) -> f64 {
    (value * 1e7).round() / 1e7
}
