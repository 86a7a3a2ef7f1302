//! What the solved equations say about the variances.
//!
//! With P for V⁻¹, or under REML for V⁻¹ less its projection on the fixed columns, the deviance's slope in a
//! grouping's Σ is the sum over its levels of ZᵀPZ − ρρᵀ. Its curvature is taken as the average information
//! (Gilmour, Thompson and Cullis, 1995): the products under P of the working columns Z(∂Σ/∂θ)ρ.

use mtrl_linalg::{Matrix, Pattern, axpy, dot};
use rayon::prelude::*;

use super::equations::{Equations, Side};
use super::shard::Shard;
use super::small;
use crate::design::layout::{Group, Layout};

/// The covariance of the effects given the fixed ones, as far as any row needs it.
pub(crate) struct Covariances {
    /// K = ΛS⁻¹Λᵀ on the system's pattern.
    pub unknowns: Vec<f64>,
    /// For each grouping after the first, level by level, its square of S⁻¹.
    pub standardised: Vec<Matrix>,
    pub shards: Vec<LevelCovariances>,
    /// For each grouping, the sum over its levels of ZᵀV⁻¹Z.
    pub expected: Vec<Matrix>,
}

/// How the unknowns' uncertainty reaches a shard's levels.
pub(crate) struct LevelCovariances {
    /// CK, laid out as C is.
    with_links: Vec<f64>,
    /// Level by level, CKCᵀ.
    pub through_links: Matrix,
}

/// The products under V⁻¹ of the working columns, one for each entry of θ.
pub(crate) struct Working {
    /// With each other.
    pub own: Matrix,
    /// With the sides, which have a row each.
    pub sides: Matrix,
}

impl Equations {
    /// The sum of a matrix over the shards, and over any other parts of the rows.
    pub fn total(&self, parts: impl IntoIterator<Item = Matrix>) -> Matrix {
        let mut total = sum(parts);
        self.layout.team.add_up(total.values_mut());
        total
    }

    pub fn covariances(&self) -> Covariances {
        let (pattern, mut inverse) = (self.system.pattern(), Vec::new());
        self.system.invert(&self.factor, &mut inverse);
        let square = |group: &Group| {
            Matrix::from_fn(group.unknowns.len(), group.width(), |i, j| {
                inverse[pattern.position(
                    group.unknowns.start + i,
                    group.unknowns_of(i / group.width()).start + j,
                )]
            })
        };
        let standardised = self.layout.rest.iter().map(square).collect();

        // For these groupings, ZᵀV⁻¹ZΛ = S̃ΛS⁻¹, and the transpose of that needs only rows.
        self.multiply_columns(&mut inverse, Side::Plain);
        let of_rest = |(group, factor): (&Group, &Matrix)| {
            let mut loaded = Matrix::zeros(group.width(), group.width());
            for unknowns in (0..group.n_levels).map(|level| group.unknowns_of(level)) {
                let band = pattern.row(unknowns.start).start..pattern.row(unknowns.end - 1).end;
                small::add_outer(
                    1.0,
                    &self.complement[band.clone()],
                    &inverse[band],
                    group.width(),
                    loaded.values_mut(),
                );
            }
            divide_by_lower(loaded, factor)
        };
        let mut expected: Vec<Matrix> =
            self.layout.rest.iter().zip(&self.loadings.factors[1..]).map(of_rest).collect();
        self.multiply_rows(&mut inverse, Side::Plain);

        let (shards, parts): (Vec<_>, Vec<_>) =
            self.shards.par_iter().map(|shard| shard.covariances(pattern, &inverse)).unzip();
        expected.insert(0, self.total(parts));
        Covariances { unknowns: inverse, standardised, shards, expected }
    }

    /// For each grouping, the sum over its levels of the products of two sets of pulls. Each set has a matrix
    /// for every shard, and last one for the unknowns.
    pub fn sum_of_products(&self, left: &[&Matrix], right: &[&Matrix]) -> Vec<Matrix> {
        let of_levels = |left: &[f64], right: &[f64], width: usize, columns: usize| {
            let (mut sum, size) = (Matrix::zeros(width, width), (width * columns).max(1));
            for (left, right) in left.chunks_exact(size).zip(right.chunks_exact(size)) {
                small::add_outer(1.0, left, right, width, sum.values_mut());
            }
            sum
        };
        let (last, columns) = (self.shards.len(), left[0].n_columns());
        let first = (0..last).map(|s| {
            of_levels(left[s].values(), right[s].values(), self.layout.first.width(), columns)
        });
        let rest = self.layout.rest.iter().map(|group| {
            of_levels(
                left[last].band(group.unknowns.clone()),
                right[last].band(group.unknowns.clone()),
                group.width(),
                columns,
            )
        });
        std::iter::once(self.total(first)).chain(rest).collect()
    }

    /// The working columns' products, given one column of `pulls` for every shard and for the unknowns.
    pub fn working(&self, pulls: &[&Matrix]) -> Working {
        let (count, directions) = (self.loadings.entries.len(), self.loadings.directions(0));
        let of_shard = |(shard, pulls): (&Shard, &&Matrix)| {
            shard.working(&directions, pulls.values(), count, self.layout.n_unknowns())
        };
        let parts: Vec<(Working, Matrix)> =
            self.shards.par_iter().zip(pulls).map(of_shard).collect();
        let (parts, with_unknowns): (Vec<Working>, Vec<Matrix>) = parts.into_iter().unzip();
        let (own, sides): (Vec<Matrix>, Vec<Matrix>) =
            parts.into_iter().map(|part| (part.own, part.sides)).unzip();
        let (mut own, mut sides, mut with_unknowns) =
            (self.total(own), self.total(sides), self.total(with_unknowns));

        // The other groupings' working columns, with only the first grouping integrated out.
        let (mut effects, mut first) =
            (Matrix::zeros(self.layout.n_unknowns(), count), directions.len());
        for (g, group) in self.layout.rest.iter().enumerate() {
            let (directions, pulls) = (self.loadings.directions(g + 1), pulls[self.shards.len()]);
            turn(
                &directions,
                pulls.band(group.unknowns.clone()),
                first,
                count,
                effects.band_mut(group.unknowns.clone()),
            );
            first += directions.len();
        }
        with_unknowns.t().add_product(1.0, effects.view(), own.values_mut());
        with_unknowns.add(1.0, &self.system.pattern().times(&self.complement, &effects));
        effects.t().add_product(1.0, with_unknowns.view(), own.values_mut());
        self.reduced.t().add_product(1.0, effects.view(), sides.values_mut());

        with_unknowns.t().add_product(
            -1.0,
            self.unknowns_for(&with_unknowns).view(),
            own.values_mut(),
        );
        self.solution.t().add_product(-1.0, with_unknowns.view(), sides.values_mut());
        Working { own, sides }
    }
}

impl Working {
    /// Their products under P, given a `root` of the fixed effects' covariance.
    pub fn information(&self, root: &Matrix) -> Matrix {
        let (mut own, whitened) =
            (self.own.clone(), root.t().times(self.sides.top(root.n_rows()).view()));
        whitened.t().add_product(-1.0, whitened.view(), own.values_mut());
        own
    }
}

impl Shard {
    /// With K as `unknowns`. Also returns the sum of ZᵀV⁻¹Z = NG − N·CKCᵀ·Nᵀ, where N = I − GM.
    fn covariances(&self, pattern: &Pattern, unknowns: &[f64]) -> (LevelCovariances, Matrix) {
        let (width, mut with_links) =
            (self.width, Vec::with_capacity(self.rows.n_links() * self.width));
        let (mut through_links, mut expected) =
            (Matrix::zeros(self.own.n_rows(), width), Matrix::zeros(width, width));
        let (mut left, mut scratch) = (vec![0.0; width * width], vec![0.0; width * width]);
        for level in 0..self.rows.n_levels() {
            let (links, crossed, band) =
                (self.rows.links(level), self.crossed(level), self.band(level));
            for crossed in crossed.chunks_exact(links.len().max(1)) {
                with_links.extend(
                    links
                        .iter()
                        .map(|link| pattern.gather(unknowns, *link as usize, links, crossed)),
                );
            }
            let (own, through) =
                (self.own.band(band.clone()), through_links.band_mut(band.clone()));
            small::add_outer(1.0, &with_links[self.crossed_range(level)], crossed, width, through);
            small::set_identity(&mut left, width);
            small::add_product(-1.0, own, self.conditionals.band(band), width, &mut left);
            small::add_product(1.0, &left, own, width, expected.values_mut());
            small::add_sandwich(-1.0, &left, through, width, &mut scratch, expected.values_mut());
        }
        (LevelCovariances { with_links, through_links }, expected)
    }

    /// Its part of the first grouping's working columns, of `count` in all, with that grouping integrated out.
    /// Also returns their products with the unknowns.
    fn working(
        &self,
        directions: &[Matrix],
        pulls: &[f64],
        count: usize,
        n_unknowns: usize,
    ) -> (Working, Matrix) {
        let mut effects = Matrix::zeros(self.own.n_rows(), count);
        turn(directions, pulls, 0, count, effects.values_mut());
        let (sums, mut left) = (self.by_level(&self.own, &effects), effects);
        left.add(-1.0, &self.by_level(&self.conditionals, &sums));
        let mut with_unknowns = Matrix::zeros(n_unknowns, count);
        self.spread_over_links(1.0, &left, &mut with_unknowns);
        (
            Working { own: sums.t().times(left.view()), sides: self.sides.t().times(left.view()) },
            with_unknowns,
        )
    }

    /// Calls `visit` with each row that `is_wanted`, and the covariance of the effects on its random columns.
    pub fn each_row_covariance(
        &self,
        (layout, pattern): (&Layout, &Pattern),
        (own, unknowns): (&LevelCovariances, &[f64]),
        is_wanted: impl Fn(usize) -> bool,
        mut visit: impl FnMut(usize, usize, &Matrix),
    ) {
        let (width, n_random) = (self.width, layout.n_random());
        let (mut covariance, mut with_links) = (Matrix::zeros(n_random, n_random), Vec::new());
        let (mut of_level, mut scratch) = (vec![0.0; width * width], vec![0.0; width * width]);
        for level in (0..self.rows.n_levels()).filter(|level| self.rows.of(*level).any(&is_wanted))
        {
            let (conditional, n_links) =
                (self.conditionals.band(self.band(level)), self.rows.links(level).len());
            of_level.copy_from_slice(conditional);
            small::add_sandwich(
                1.0,
                conditional,
                own.through_links.band(self.band(level)),
                width,
                &mut scratch,
                &mut of_level,
            );
            (0..width).for_each(|a| {
                covariance.row_mut(a)[..width].copy_from_slice(&of_level[a * width..][..width])
            });
            with_links.clear();
            with_links.resize(width * n_links, 0.0);
            small::add_product(
                -1.0,
                conditional,
                &own.with_links[self.crossed_range(level)],
                width,
                &mut with_links,
            );

            for i in self.rows.of(level).filter(|i| is_wanted(*i)) {
                let (others, places) = self.rows.unknowns(i, n_random - width);
                for (b, (unknown, place)) in (width..).zip(others.iter().zip(places)) {
                    let with_level = (0..width).map(|a| with_links[a * n_links + *place as usize]);
                    let with_others = others.iter().map(|other| {
                        unknowns[pattern.position(*unknown as usize, *other as usize)]
                    });
                    for (a, value) in with_level.chain(with_others).take(b + 1).enumerate() {
                        (covariance[(a, b)], covariance[(b, a)]) = (value, value);
                    }
                }
                visit(level, i, &covariance);
            }
        }
    }
}

/// Writes each of `directions` times each level's `pulls`, as the columns from `first` on of rows of `count`.
fn turn(directions: &[Matrix], pulls: &[f64], first: usize, count: usize, out: &mut [f64]) {
    let Some(width) = directions.first().map(Matrix::n_rows) else { return };
    for (pulls, out) in pulls.chunks_exact(width).zip(out.chunks_exact_mut(width * count)) {
        for (j, direction) in (first..).zip(directions) {
            (0..width).for_each(|a| out[a * count + j] = dot(direction.row(a), pulls));
        }
    }
}

/// `matrix` times the inverse of the triangular `lower`.
fn divide_by_lower(mut matrix: Matrix, lower: &Matrix) -> Matrix {
    for row in matrix.values_mut().chunks_exact_mut(lower.n_rows()) {
        for j in (0..lower.n_rows()).rev() {
            row[j] /= lower[(j, j)];
            axpy(-row[j], &lower.row(j)[..j], row);
        }
    }
    matrix
}

/// The sum of the shards' parts, in their order.
pub(crate) fn sum(parts: impl IntoIterator<Item = Matrix>) -> Matrix {
    let add = |mut sum: Matrix, part| {
        sum.add(1.0, &part);
        sum
    };
    parts.into_iter().reduce(add).unwrap_or_default()
}
