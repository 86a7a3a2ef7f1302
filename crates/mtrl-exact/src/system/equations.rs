//! The equations as a whole: the shards, and the system of the unknowns that they share.

use mtrl_linalg::{Matrix, Pattern, System, SystemFactor, axpy, scale};
use rayon::prelude::*;

use super::shard::{Effects, Shard, Sides};
use super::small;
use crate::design::layout::Layout;
use crate::design::loadings::Loadings;
use crate::design::rows::Rows;
use crate::error::Error;

pub(crate) struct Equations {
    pub layout: Layout,
    pub shards: Vec<Shard>,
    pub system: System,
    /// What the rest goes with.
    pub loadings: Loadings,
    /// S̃: the unknowns' cross-products once the first grouping is integrated out.
    pub complement: Vec<f64>,
    /// That of S = ΛᵀS̃Λ + I.
    pub factor: SystemFactor,
    /// The sides' cross-products with the unknowns, once the first grouping is integrated out.
    pub reduced: Matrix,
    /// The unknowns' effects for each side.
    pub solution: Matrix,
    /// sᵀV⁻¹t for each pair of sides.
    pub products: Matrix,
    /// The number of rows, counting their frequencies.
    pub n_rows: f64,
}

impl Equations {
    pub fn new(layout: Layout, rows: Vec<Rows>) -> Result<Self, Error> {
        let links = rows.iter().flat_map(|own| (0..own.n_levels()).map(|level| own.links(level)));
        // A level without rows has its effects all the same.
        let unknowns: Vec<u32> = (0..layout.n_unknowns() as u32).collect();
        let levels = layout
            .rest
            .iter()
            .flat_map(|group| unknowns[group.unknowns.clone()].chunks(group.width()));
        let cliques: Vec<&[u32]> = links.chain(levels).filter(|clique| clique.len() > 1).collect();
        Ok(Self {
            system: system(&layout, &cliques).ok_or(Error::TooLarge)?,
            n_rows: layout.team.sum(rows.iter().flat_map(|own| &own.frequencies).sum()),
            shards: rows.into_iter().map(|own| Shard::new(own, &layout)).collect(),
            layout,
            loadings: Loadings::default(),
            complement: Vec::new(),
            factor: SystemFactor::default(),
            reduced: Matrix::default(),
            solution: Matrix::default(),
            products: Matrix::default(),
        })
    }

    /// Integrates out all the effects, under the shards' present weights. Returns ln |ΛᵀZᵀWZΛ + I|.
    pub fn factorise(&mut self, loadings: Loadings) -> Result<f64, Error> {
        let pattern = self.system.pattern();
        let parts: Vec<_> = self
            .shards
            .par_iter_mut()
            .map(|shard| shard.eliminate(&loadings.factors[0], pattern))
            .collect();
        let mut log_determinant: f64 = parts.iter().map(|part| part.1).sum();
        let mut parts = parts.into_iter().map(|part| part.0);
        self.complement = parts.next().unwrap_or_default();
        parts.for_each(|part| axpy(1.0, &part, &mut self.complement));
        self.layout
            .team
            .add_up(pattern.lower_triangle(&mut self.complement).chain([&mut log_determinant]));
        pattern.mirror(&mut self.complement);
        self.loadings = loadings;

        let mut matrix = self.complement.clone();
        self.multiply_rows(&mut matrix, Side::Transposed);
        self.multiply_columns(&mut matrix, Side::Transposed);
        (0..pattern.size()).for_each(|j| matrix[pattern.position(j, j)] += 1.0);
        let total = log_determinant + self.system.factorise(&matrix, &mut self.factor)?;
        if total.is_finite() { Ok(total) } else { Err(Error::Numerical) }
    }

    /// Solves the factorised equations for the shards' present sides.
    pub fn solve(&mut self) {
        let mut parts: Vec<Sides> = self.shards.par_iter().map(Shard::reduce_sides).collect();
        let Sides { mut unknowns, mut own } = parts.swap_remove(0);
        for part in &parts {
            unknowns.add(1.0, &part.unknowns);
            own.add(1.0, &part.own);
        }
        self.layout.team.add_up(unknowns.values_mut().iter_mut().chain(own.values_mut()));
        self.solution = self.unknowns_for(&unknowns);
        unknowns.t().add_product(-1.0, self.solution.view(), own.values_mut());
        (self.reduced, self.products) = (unknowns, own);
    }

    /// ΛS⁻¹Λᵀ times `sums`, which are cross-products with the unknowns.
    pub fn unknowns_for(&self, sums: &Matrix) -> Matrix {
        let (mut effects, width) = (sums.clone(), sums.n_columns());
        self.multiply_bands(effects.values_mut(), |unknown| unknown * width, Side::Transposed);
        self.system.solve(&self.factor, &mut effects);
        self.multiply_bands(effects.values_mut(), |unknown| unknown * width, Side::Plain);
        effects
    }

    /// The effects for the combinations of the sides that are the columns of `combinations`: those of every
    /// shard, and last the unknowns'.
    pub fn effects(&self, combinations: &Matrix) -> Vec<Effects> {
        let (values, mut pulls) =
            (self.solution.times(combinations.view()), self.reduced.times(combinations.view()));
        pulls.add(-1.0, &self.system.pattern().times(&self.complement, &values));
        let of_shard =
            |shard: &Shard| shard.back_substitute(shard.sides.times(combinations.view()), &values);
        let mut all: Vec<Effects> = self.shards.par_iter().map(of_shard).collect();
        all.push(Effects { values, pulls });
        all
    }

    /// Multiplies a matrix on the system's pattern by Λ or Λᵀ from the left.
    pub fn multiply_rows(&self, values: &mut [f64], side: Side) {
        let pattern = self.system.pattern();
        let start = |unknown| {
            if unknown < pattern.size() { pattern.row(unknown).start } else { pattern.n_entries() }
        };
        self.multiply_bands(values, start, side);
    }

    /// The same for any matrix with a row for each unknown, given where each row `start`s.
    fn multiply_bands(&self, values: &mut [f64], start: impl Fn(usize) -> usize, side: Side) {
        let mut before = Vec::new();
        for (group, factor) in self.layout.rest.iter().zip(self.factors(side)) {
            if let [only] = factor.values() {
                scale(*only, &mut values[start(group.unknowns.start)..start(group.unknowns.end)]);
                continue;
            }
            for unknowns in (0..group.n_levels).map(|level| group.unknowns_of(level)) {
                let band = &mut values[start(unknowns.start)..start(unknowns.end)];
                band.clone_into(&mut before);
                small::set_product(factor.values(), &before, group.width(), band);
            }
        }
    }

    /// Multiplies each row of a matrix on the system's pattern, as a column, by Λ or Λᵀ.
    pub fn multiply_columns(&self, values: &mut [f64], side: Side) {
        let (pattern, factors, mut before): (&Pattern, _, _) =
            (self.system.pattern(), self.factors(side), Vec::new());
        for i in 0..pattern.size() {
            for (group, factor) in self.layout.rest.iter().zip(&factors) {
                let own = &mut values[pattern.position(i, group.unknowns.start)
                    ..pattern.position(i, group.unknowns.end)];
                if let [only] = factor.values() {
                    scale(*only, own);
                    continue;
                }
                for level in own.chunks_exact_mut(group.width()) {
                    level.clone_into(&mut before);
                    small::set_product(factor.values(), &before, group.width(), level);
                }
            }
        }
    }

    /// The loadings of the groupings after the first.
    fn factors(&self, side: Side) -> Vec<Matrix> {
        let oriented = |factor: &Matrix| {
            if side == Side::Plain { factor.clone() } else { factor.t().to_matrix() }
        };
        self.loadings.factors[1..].iter().map(oriented).collect()
    }
}

/// The system in which the unknowns of each of these `cliques` meet, and those of any other parts'.
fn system(layout: &Layout, cliques: &[&[u32]]) -> Option<System> {
    let (team, size) = (&layout.team, layout.n_unknowns());
    if team.is_alone() {
        return System::new(size, cliques);
    }
    // The parts tell each other which pairs meet, and not in which tasks.
    let own = System::new(size, cliques);
    let pairs = own.as_ref().and_then(|own| own.pattern().pairs());
    if team.any(pairs.is_none()) {
        return System::dense(size);
    }
    let pairs = team.union(pairs?);
    System::new(size, &Vec::from_iter(pairs.iter().map(|pair| &pair[..])))
}

/// Whether a product is with Λ or with Λᵀ.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Plain,
    Transposed,
}
