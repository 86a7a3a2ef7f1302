//! One shard's part of the equations: the cross-products of its rows, and the elimination of its levels.

use std::ops::Range;

use mtrl_linalg::{Matrix, Pattern, View, axpy, dot};

use super::small;
use crate::design::layout::Layout;
use crate::design::rows::Rows;

/// Rows are gathered into a matrix product this many at a time.
const BLOCK: usize = 128;

/// Effects and their pulls, with a row for each effect of each level and a column for each side in hand.
#[derive(Debug, Clone, Default)]
pub(crate) struct Effects {
    pub values: Matrix,
    pub pulls: Matrix,
}

/// The cross-products of the sides with the system's unknowns, and with each other.
#[derive(Debug, Clone, Default)]
pub(crate) struct Sides {
    pub unknowns: Matrix,
    pub own: Matrix,
}

#[derive(Debug, Default)]
pub(crate) struct Shard {
    pub rows: Rows,
    /// The number of a level's effects.
    pub width: usize,
    /// Level by level, the weighted cross-products of its columns with themselves (G), with the sides, and
    /// with its links (C).
    pub own: Matrix,
    pub sides: Matrix,
    crossed: Vec<f64>,
    /// Those of the unknowns with each other, in the lower triangle, and with the sides.
    of_unknowns: Vec<f64>,
    of_sides: Sides,
    /// Level by level, D⁻¹ = (ΛᵀGΛ + I)⁻¹, and M = ΛD⁻¹Λᵀ: its effects' covariance given the unknowns.
    pub inverses: Matrix,
    pub conditionals: Matrix,
}

impl Shard {
    pub fn new(rows: Rows, layout: &Layout) -> Self {
        Self { rows, width: layout.first.width(), ..Self::default() }
    }

    /// The rows that a `level` has in a matrix that goes level by level.
    #[inline]
    pub fn band(&self, level: usize) -> Range<usize> {
        level * self.width..(level + 1) * self.width
    }

    /// Where a level's C lies. It has a row for each effect, and a column for each link.
    #[inline]
    pub fn crossed_range(&self, level: usize) -> Range<usize> {
        let links = self.rows.link_range(level);
        links.start * self.width..links.end * self.width
    }

    #[inline]
    pub fn crossed(&self, level: usize) -> &[f64] {
        &self.crossed[self.crossed_range(level)]
    }

    /// Sums the cross-products of all the columns, given each row's square matrix of `weights`.
    pub fn gather_weights(&mut self, layout: &Layout, pattern: &Pattern, weights: &[f64]) {
        let (width, n_scores, n_random, n_sides) =
            (self.width, layout.n_scores, layout.n_random(), layout.n_sides());
        let n_effects = self.rows.n_levels() * width;
        self.own.reset(n_effects, width);
        self.sides.reset(n_effects, n_sides);
        self.of_sides.unknowns.reset(pattern.size(), n_sides);
        for (sums, count) in [
            (&mut self.crossed, self.rows.n_links() * width),
            (&mut self.of_unknowns, pattern.n_entries()),
        ] {
            sums.clear();
            sums.resize(count, 0.0);
        }

        let mut weighted = Matrix::zeros(n_scores, n_random + n_sides);
        for level in 0..self.rows.n_levels() {
            let (crossed, n_links) =
                (self.crossed_range(level).start, self.rows.links(level).len());
            for i in self.rows.of(level) {
                let (row, (unknowns, places)) =
                    (self.rows.design.row(i), self.rows.unknowns(i, n_random - width));
                weigh(row, &layout.scores, &weights[i * n_scores * n_scores..], &mut weighted);
                for (a, (z, score)) in row[..width].iter().zip(&layout.scores).enumerate() {
                    let line = weighted.row(*score);
                    axpy(*z, &line[..width], self.own.row_mut(level * width + a));
                    axpy(*z, &line[n_random..], self.sides.row_mut(level * width + a));
                    let crossed = &mut self.crossed[crossed + a * n_links..];
                    places
                        .iter()
                        .zip(&line[width..])
                        .for_each(|(place, x)| crossed[*place as usize] += z * x);
                }
                for (b, unknown) in unknowns.iter().map(|own| *own as usize).enumerate() {
                    let (z, line) = (row[width + b], weighted.row(layout.scores[width + b]));
                    pattern.scatter(
                        &mut self.of_unknowns,
                        unknown,
                        &unknowns[..=b],
                        z,
                        &line[width..],
                    );
                    axpy(z, &line[n_random..], self.of_sides.unknowns.row_mut(unknown));
                }
            }
        }
        self.of_sides.own = self.square_sides(layout, weights);
    }

    /// The weighted cross-products of the sides with each other.
    pub fn square_sides(&self, layout: &Layout, weights: &[f64]) -> Matrix {
        let (n_scores, n_random, n_sides) = (layout.n_scores, layout.n_random(), layout.n_sides());
        let (mut sum, mut plain, mut weighted) =
            (Matrix::zeros(n_sides, n_sides), Vec::new(), Vec::new());
        for first in (0..self.rows.len()).step_by(BLOCK) {
            let block = first..self.rows.len().min(first + BLOCK);
            for (score, own) in layout.sides.iter().enumerate().filter(|(_, own)| !own.is_empty()) {
                plain.clear();
                weighted.clear();
                for i in block.clone() {
                    let sides = &self.rows.design.row(i)[n_random..];
                    plain.extend_from_slice(&sides[own.clone()]);
                    for (other, weight) in
                        layout.sides.iter().zip(&weights[(i * n_scores + score) * n_scores..])
                    {
                        weighted.extend(sides[other.clone()].iter().map(|x| weight * x));
                    }
                }
                let (plain, weighted) = (
                    View::new(&plain, block.len(), own.len()),
                    View::new(&weighted, block.len(), n_sides),
                );
                plain.t().add_product(1.0, weighted, sum.band_mut(own.clone()));
            }
        }
        sum
    }

    /// Makes the last side one whose weighted values are `responses`, with an entry for each score of each row.
    pub fn gather_responses(&mut self, layout: &Layout, responses: &[f64]) {
        let (width, n_random, last) = (self.width, layout.n_random(), layout.n_fixed());
        for sums in [&mut self.sides, &mut self.of_sides.unknowns] {
            (0..sums.n_rows()).for_each(|i| sums[(i, last)] = 0.0);
        }
        let mut own = vec![0.0; layout.n_sides()];
        for level in 0..self.rows.n_levels() {
            for i in self.rows.of(level) {
                let (row, responses) = (self.rows.design.row(i), &responses[i * layout.n_scores..]);
                let product = |j: usize| row[j] * responses[layout.scores[j]];
                (0..width).for_each(|a| self.sides[(level * width + a, last)] += product(a));
                for (j, unknown) in (width..).zip(self.rows.unknowns(i, n_random - width).0) {
                    self.of_sides.unknowns[(*unknown as usize, last)] += product(j);
                }
                for (sides, response) in layout.sides.iter().zip(responses) {
                    axpy(*response, &row[n_random..][sides.clone()], &mut own[sides.clone()]);
                }
            }
        }
        own.iter().enumerate().for_each(|(j, sum)| self.of_sides.own[(j, last)] = *sum);
    }

    /// Integrates out the levels, whose effects have these `loadings`. Returns the lower triangle of its part of
    /// the Schur complement, and the sum of the log determinants of D.
    pub fn eliminate(&mut self, loadings: &Matrix, pattern: &Pattern) -> (Vec<f64>, f64) {
        let (width, transposed) = (self.width, loadings.t().to_matrix());
        let (mut complement, mut log_determinant) = (self.of_unknowns.clone(), 0.0);
        let (mut scratch, mut solved) = (vec![0.0; width * width], Vec::new());
        self.inverses.resize(self.own.n_rows(), width);
        self.conditionals.reset(self.own.n_rows(), width);
        for level in 0..self.rows.n_levels() {
            let band = self.band(level);
            let inverse = self.inverses.band_mut(band.clone());
            small::set_identity(inverse, width);
            small::add_sandwich(
                1.0,
                transposed.values(),
                self.own.band(band.clone()),
                width,
                &mut scratch,
                inverse,
            );
            log_determinant += small::invert(inverse, width);
            small::add_sandwich(
                1.0,
                loadings.values(),
                inverse,
                width,
                &mut scratch,
                self.conditionals.band_mut(band.clone()),
            );

            let (links, crossed) = (self.rows.links(level), self.crossed(level));
            solved.resize(crossed.len(), 0.0);
            small::set_product(self.conditionals.band(band), crossed, width, &mut solved);
            for (crossed, solved) in crossed
                .chunks_exact(links.len().max(1))
                .zip(solved.chunks_exact(links.len().max(1)))
            {
                for (a, link) in links.iter().enumerate() {
                    pattern.scatter(
                        &mut complement,
                        *link as usize,
                        &links[..=a],
                        -solved[a],
                        crossed,
                    );
                }
            }
        }
        (complement, log_determinant)
    }

    /// Its part of the sides' cross-products, once the levels are integrated out.
    pub fn reduce_sides(&self) -> Sides {
        let (mut reduced, solved) =
            (self.of_sides.clone(), self.by_level(&self.conditionals, &self.sides));
        self.spread_over_links(-1.0, &solved, &mut reduced.unknowns);
        self.sides.t().add_product(-1.0, solved.view(), reduced.own.values_mut());
        reduced
    }

    /// The levels' effects for some combinations of the sides. `sums` are the levels' cross-products with
    /// those, and `unknowns` the other groupings' effects.
    pub fn back_substitute(&self, sums: Matrix, unknowns: &Matrix) -> Effects {
        let mut pulls = sums;
        for level in 0..self.rows.n_levels() {
            let links = self.rows.links(level);
            for (effect, crossed) in
                self.band(level).zip(self.crossed(level).chunks_exact(links.len().max(1)))
            {
                let pull = pulls.row_mut(effect);
                links
                    .iter()
                    .zip(crossed)
                    .for_each(|(link, x)| axpy(-x, unknowns.row(*link as usize), pull));
            }
        }
        let values = self.by_level(&self.conditionals, &pulls);
        pulls.add(-1.0, &self.by_level(&self.own, &values));
        Effects { values, pulls }
    }

    /// Each level's square of `left` times its band of `right`.
    pub fn by_level(&self, left: &Matrix, right: &Matrix) -> Matrix {
        let mut product = Matrix::zeros(right.n_rows(), right.n_columns());
        for band in (0..self.rows.n_levels()).map(|level| self.band(level)) {
            small::add_product(
                1.0,
                left.band(band.clone()),
                right.band(band.clone()),
                self.width,
                product.band_mut(band),
            );
        }
        product
    }

    /// Adds `factor` times each level's Cᵀ times its band of `values` to its links' rows of `sums`.
    pub fn spread_over_links(&self, factor: f64, values: &Matrix, sums: &mut Matrix) {
        for level in 0..self.rows.n_levels() {
            let links = self.rows.links(level);
            for (effect, crossed) in
                self.band(level).zip(self.crossed(level).chunks_exact(links.len().max(1)))
            {
                let own = values.row(effect);
                links
                    .iter()
                    .zip(crossed)
                    .for_each(|(link, x)| axpy(factor * x, own, sums.row_mut(*link as usize)));
            }
        }
    }

    /// Writes each row's scores, given the `fixed` coefficients and one column of effects for the levels and
    /// for the unknowns. Offsets are not added.
    pub fn write_scores(
        &self,
        layout: &Layout,
        fixed: &[f64],
        levels: &[f64],
        unknowns: &[f64],
        out: &mut Vec<f64>,
    ) {
        let (width, n_scores, n_random) = (self.width, layout.n_scores, layout.n_random());
        out.resize(self.rows.len() * n_scores, 0.0);
        for level in 0..self.rows.n_levels() {
            for i in self.rows.of(level) {
                let (row, out) = (self.rows.design.row(i), &mut out[i * n_scores..][..n_scores]);
                for (out, sides) in out.iter_mut().zip(&layout.sides) {
                    *out = dot(
                        &row[n_random..][sides.clone()],
                        &fixed[sides.start.min(fixed.len())..],
                    );
                }
                let others = self
                    .rows
                    .unknowns(i, n_random - width)
                    .0
                    .iter()
                    .map(|own| &unknowns[*own as usize]);
                for ((effect, z), score) in
                    levels[self.band(level)].iter().chain(others).zip(row).zip(&layout.scores)
                {
                    out[*score] += z * effect;
                }
            }
        }
    }
}

/// Row k of `weighted` becomes `row` with each entry times the weight between score k and its own score.
#[inline(always)]
fn weigh(row: &[f64], scores: &[usize], weights: &[f64], weighted: &mut Matrix) {
    let n_scores = weighted.n_rows();
    if n_scores == 1 {
        return weighted
            .values_mut()
            .iter_mut()
            .zip(row)
            .for_each(|(out, x)| *out = weights[0] * x);
    }
    for (k, weights) in weights.chunks_exact(n_scores).take(n_scores).enumerate() {
        weighted
            .row_mut(k)
            .iter_mut()
            .zip(row)
            .zip(scores)
            .for_each(|((out, x), score)| *out = weights[*score] * x);
    }
}
