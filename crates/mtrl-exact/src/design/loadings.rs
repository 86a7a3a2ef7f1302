//! The variance parameters θ. A grouping's effects have the covariance Σ = ΛΛᵀ, where Λ is block diagonal by
//! term and each block is lower trapezoidal. θ lists the entries of the blocks. Their signs are free, so a
//! variance of zero is an ordinary point, which Newton's method reaches and can leave.

use mtrl_linalg::{Error, Matrix, dot, eigen};

use super::layout::Layout;

/// Λ's diagonal stays this far from zero, so that it can be inverted. The variance that this adds is lost in
/// rounding.
const LEAST_DIAGONAL: f64 = 1e-7;
/// Where each diagonal entry starts, for columns whose mean square is one.
const START: f64 = 0.7;

/// One variance parameter.
#[derive(Debug, Clone)]
pub(crate) struct Entry {
    /// Its grouping's place in [`Layout::groups`].
    pub group: usize,
    /// Its row and column in that grouping's Λ, once for each score that has the term.
    pub places: Vec<(usize, usize)>,
}

impl Entry {
    /// All of θ, grouping by grouping.
    pub fn list(layout: &Layout) -> Vec<Self> {
        let mut entries = Vec::new();
        for (group, own) in layout.groups().enumerate() {
            for copies in own.terms.chunk_by(|a, b| a.term == b.term) {
                let (width, starts) =
                    (copies[0].effects.len(), || copies.iter().map(|copy| copy.effects.start));
                for (i, j) in (0..copies[0].rank).flat_map(|j| (j..width).map(move |i| (i, j))) {
                    entries.push(Self {
                        group,
                        places: starts().map(|start| (start + i, start + j)).collect(),
                    });
                }
            }
        }
        entries
    }

    pub fn start(&self) -> f64 {
        if self.places[0].0 == self.places[0].1 { START } else { 0.0 }
    }
}

/// Each grouping's Λ at one θ.
#[derive(Debug, Clone, Default)]
pub(crate) struct Loadings {
    pub entries: Vec<Entry>,
    /// In the order of [`Layout::groups`].
    pub factors: Vec<Matrix>,
}

impl Loadings {
    /// At exactly `theta`.
    pub fn exact(layout: &Layout, theta: &[f64]) -> Self {
        let entries = Entry::list(layout);
        let mut factors: Vec<Matrix> =
            layout.groups().map(|group| Matrix::zeros(group.width(), group.width())).collect();
        for (entry, value) in entries.iter().zip(theta) {
            entry.places.iter().for_each(|place| factors[entry.group][*place] = *value);
        }
        Self { entries, factors }
    }

    /// As near to `theta` as can be inverted.
    pub fn new(layout: &Layout, theta: &[f64]) -> Self {
        let mut loadings = Self::exact(layout, theta);
        for factor in &mut loadings.factors {
            for j in 0..factor.n_rows() {
                factor[(j, j)] = factor[(j, j)].abs().max(LEAST_DIAGONAL).copysign(factor[(j, j)]);
            }
        }
        loadings
    }

    /// The derivative of its grouping's Σ in an `entry`.
    pub fn direction(&self, entry: &Entry) -> Matrix {
        let factor = &self.factors[entry.group];
        let mut direction = Matrix::zeros(factor.n_rows(), factor.n_rows());
        for (i, j) in &entry.places {
            for (k, value) in factor.column(*j).into_iter().enumerate() {
                direction[(*i, k)] += value;
                direction[(k, *i)] += value;
            }
        }
        direction
    }

    /// The directions of one `group`'s entries.
    pub fn directions(&self, group: usize) -> Vec<Matrix> {
        self.entries
            .iter()
            .filter(|entry| entry.group == group)
            .map(|entry| self.direction(entry))
            .collect()
    }

    /// The gradient in θ of a function that has these `slopes` in each grouping's Σ.
    pub fn gradient(&self, slopes: &[Matrix]) -> Vec<f64> {
        let of_entry = |entry: &Entry| {
            let (slope, factor) = (&slopes[entry.group], &self.factors[entry.group]);
            entry.places.iter().map(|(i, j)| 2.0 * dot(slope.row(*i), &factor.column(*j))).sum()
        };
        self.entries.iter().map(of_entry).collect()
    }

    /// Adds to that function's `hessian` the part that comes from Σ's own curvature in θ, as far as it is
    /// positive. At a variance of zero this is all that there is.
    pub fn add_curvature(&self, slopes: &[Matrix], hessian: &mut Matrix) -> Result<(), Error> {
        for (group, slope) in slopes.iter().enumerate() {
            let symmetric = Matrix::from_fn(slope.n_rows(), slope.n_rows(), |i, j| {
                slope[(i, j)] + slope[(j, i)]
            });
            let positive = eigen(&symmetric)?.map(|value| value.max(0.0));
            let entries =
                || self.entries.iter().enumerate().filter(|(_, entry)| entry.group == group);
            for ((a, first), (b, second)) in entries().flat_map(|a| entries().map(move |b| (a, b)))
            {
                let in_one_column =
                    first.places.iter().zip(&second.places).filter(|(a, b)| a.1 == b.1);
                hessian[(a, b)] += in_one_column.map(|(a, b)| positive[(a.0, b.0)]).sum::<f64>();
            }
        }
        Ok(())
    }
}
