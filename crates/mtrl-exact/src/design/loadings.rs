//! The variance parameters θ. A grouping's effects have the covariance Σ = ΛΛᵀ, where Λ is block diagonal by
//! term and each block is lower trapezoidal. θ lists the entries of the blocks, or the two
//! parameters of an autoregressive one. Their signs are free, so a
//! variance of zero is an ordinary point, which Newton's method reaches and can leave.

use mtrl_linalg::{Error, Matrix, dot, eigen};

use super::autoregression::Autoregression;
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
    /// For a process, that is the first corner of its block.
    pub places: Vec<(usize, usize)>,
    pub role: Role,
}

/// What a parameter is.
#[derive(Debug, Clone)]
pub(crate) enum Role {
    /// An entry of Λ.
    Loading,
    /// The σ of a process. The parameter that gives its φ comes next.
    Deviation(Autoregression),
    Correlation(Autoregression),
}

impl Entry {
    /// All of θ, grouping by grouping.
    pub fn list(layout: &Layout) -> Vec<Self> {
        let mut entries = Vec::new();
        for (group, own) in layout.groups().enumerate() {
            for copies in own.terms.chunk_by(|a, b| a.term == b.term) {
                let (width, starts) =
                    (copies[0].effects.len(), || copies.iter().map(|copy| copy.effects.start));
                if let Some(process) = &copies[0].process {
                    let roles =
                        [Role::Deviation(process.clone()), Role::Correlation(process.clone())];
                    entries.extend(roles.map(|role| Self {
                        group,
                        places: starts().map(|start| (start, start)).collect(),
                        role,
                    }));
                    continue;
                }
                for (i, j) in (0..copies[0].rank).flat_map(|j| (j..width).map(move |i| (i, j))) {
                    entries.push(Self {
                        group,
                        places: starts().map(|start| (start + i, start + j)).collect(),
                        role: Role::Loading,
                    });
                }
            }
        }
        entries
    }

    /// Puts a process's `block` in each of its places.
    fn fill(&self, matrix: &mut Matrix, block: &Matrix) {
        self.places.iter().for_each(|(i, j)| matrix.set_block(*i, *j, block));
    }

    /// The inner product of a process's `block` with each of its places in `matrix`, summed.
    fn weigh(&self, matrix: &Matrix, block: &Matrix) -> f64 {
        let at = |start: usize| {
            matrix.block(start..start + block.n_rows(), start..start + block.n_rows())
        };
        self.places.iter().map(|place| dot(at(place.0).values(), block.values())).sum()
    }

    pub fn start(&self) -> f64 {
        if self.places[0].0 == self.places[0].1 { START } else { 0.0 }
    }
}

/// Each grouping's Λ at one θ.
#[derive(Debug, Clone, Default)]
pub(crate) struct Loadings {
    pub entries: Vec<Entry>,
    theta: Vec<f64>,
    /// In the order of [`Layout::groups`].
    pub factors: Vec<Matrix>,
}

impl Loadings {
    /// At exactly `theta`.
    pub fn exact(layout: &Layout, theta: &[f64]) -> Self {
        let entries = Entry::list(layout);
        let mut factors: Vec<Matrix> =
            layout.groups().map(|group| Matrix::zeros(group.width(), group.width())).collect();
        for (k, (entry, value)) in entries.iter().zip(theta).enumerate() {
            let factor = &mut factors[entry.group];
            match &entry.role {
                Role::Loading => entry.places.iter().for_each(|place| factor[*place] = *value),
                Role::Deviation(process) => {
                    entry.fill(factor, &process.root(theta[k + 1]).scaled(*value))
                }
                Role::Correlation(_) => {}
            }
        }
        Self { theta: theta[..entries.len()].to_vec(), entries, factors }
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

    /// The φ of the process whose block starts at this `effect` of a `group`.
    pub fn phi(&self, group: usize, effect: usize) -> Option<f64> {
        self.entries.iter().zip(&self.theta).find_map(|(entry, free)| match &entry.role {
            Role::Correlation(process)
                if entry.group == group && entry.places.contains(&(effect, effect)) =>
            {
                Some(process.phi(*free).0)
            }
            _ => None,
        })
    }

    /// The derivative of a process's covariance in parameter `k`, if that is one of a process.
    fn of_process(&self, k: usize) -> Option<Matrix> {
        let theta = &self.theta;
        match &self.entries[k].role {
            Role::Loading => None,
            Role::Deviation(process) => {
                Some(process.correlations(theta[k + 1]).scaled(2.0 * theta[k]))
            }
            Role::Correlation(process) => {
                Some(process.slopes(theta[k]).scaled(theta[k - 1].powi(2)))
            }
        }
    }

    /// The derivative of its grouping's Σ in parameter `k`.
    pub fn direction(&self, k: usize) -> Matrix {
        let (entry, factor) = (&self.entries[k], &self.factors[self.entries[k].group]);
        let mut direction = Matrix::zeros(factor.n_rows(), factor.n_rows());
        if let Some(block) = self.of_process(k) {
            entry.fill(&mut direction, &block);
            return direction;
        }
        for (i, j) in &entry.places {
            for (k, value) in factor.column(*j).into_iter().enumerate() {
                direction[(*i, k)] += value;
                direction[(k, *i)] += value;
            }
        }
        direction
    }

    /// The directions of one `group`'s parameters.
    pub fn directions(&self, group: usize) -> Vec<Matrix> {
        (0..self.entries.len())
            .filter(|k| self.entries[*k].group == group)
            .map(|k| self.direction(k))
            .collect()
    }

    /// The gradient in θ of a function that has these `slopes` in each grouping's Σ.
    pub fn gradient(&self, slopes: &[Matrix]) -> Vec<f64> {
        let of_entry = |(k, entry): (usize, &Entry)| {
            let (slope, factor) = (&slopes[entry.group], &self.factors[entry.group]);
            match self.of_process(k) {
                Some(block) => entry.weigh(slope, &block),
                None => entry
                    .places
                    .iter()
                    .map(|(i, j)| 2.0 * dot(slope.row(*i), &factor.column(*j)))
                    .sum(),
            }
        };
        self.entries.iter().enumerate().map(of_entry).collect()
    }

    /// Adds to that function's `hessian` the part that comes from Σ's own curvature in θ, as far as it is
    /// positive. At a variance of zero this is all that there is.
    pub fn add_curvature(&self, slopes: &[Matrix], hessian: &mut Matrix) -> Result<(), Error> {
        for (k, entry) in self.entries.iter().enumerate() {
            if let Role::Deviation(process) = &entry.role {
                hessian[(k, k)] += 2.0
                    * entry
                        .weigh(&slopes[entry.group], &process.correlations(self.theta[k + 1]))
                        .max(0.0);
            }
        }
        for (group, slope) in slopes.iter().enumerate() {
            let entries = || {
                self.entries.iter().enumerate().filter(|(_, entry)| {
                    entry.group == group && matches!(entry.role, Role::Loading)
                })
            };
            let mut is_loaded = vec![false; slope.n_rows()];
            entries()
                .flat_map(|(_, entry)| &entry.places)
                .for_each(|place| is_loaded[place.0] = true);
            let symmetric = Matrix::from_fn(slope.n_rows(), slope.n_rows(), |i, j| {
                f64::from(is_loaded[i] && is_loaded[j]) * (slope[(i, j)] + slope[(j, i)])
            });
            let positive = eigen(&symmetric)?.map(|value| value.max(0.0));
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
