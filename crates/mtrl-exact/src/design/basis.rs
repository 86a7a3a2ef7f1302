//! Orthonormal columns in place of the stated ones, so that a fit depends on no column's units or origin.
//!
//! Each score's fixed columns, and each random term's, are centred if one of them is the constant, and then
//! go through Cholesky's QR decomposition. Where they are nearly dependent, the factor is shifted and the
//! decomposition is repeated on its result (Fukaya and others, 2020), which tells an aliased column from one
//! that is merely close to the others.

use std::ops::Range;

use mtrl_data::Team;
use mtrl_linalg::{Matrix, axpy, dot, inverse_root};
use mtrl_spec::{Block, Spec};
use rayon::prelude::*;

use super::layout::Layout;
use super::rows::Rows;
use crate::error::Error;

/// A column is aliased if the earlier ones leave less than this share of its square, as in R.
const ALIASED: f64 = 1e-14;
/// If they leave less than this, the first decomposition is not accurate.
const CLOSE: f64 = 1e-6;
/// The shift, which outweighs the rounding of a sum of squares.
const SHIFT: f64 = 1e-11;
/// A column whose range is less than this share of its size is a constant that was rounded.
const ROUNDING: f64 = 1e-13;

/// How the design's columns come from the stated ones.
#[derive(Debug, Clone)]
pub(crate) struct Basis {
    /// The stated random columns times this are the design's. It is block diagonal by term.
    pub random: Matrix,
    /// The same for the fixed columns. Those that are aliased have rows of zeros.
    pub fixed: Matrix,
    /// The fixed columns that are not aliased.
    pub kept: Vec<usize>,
    /// Each stated fixed column, each spanned one and the targets, as the nearest combination of the design's
    /// fixed columns. There is a row for each.
    pub combinations: Matrix,
}

/// Stated columns that are made orthonormal together.
struct Section {
    columns: Range<usize>,
    /// Those that are not known to be aliased.
    kept: Vec<usize>,
    constant: Option<usize>,
    /// The random term that they are, if they are one.
    term: Option<usize>,
    /// Columns that are written as combinations of these.
    followers: Range<usize>,
    /// Whether they are the knots of a process, whose covariance is stated for them as they are.
    stays: bool,
}

impl Basis {
    /// Learns the basis and puts the `shards` in it, with columns whose root mean square is `unit`. The last
    /// column becomes what least squares leaves of the targets.
    pub fn apply(
        shards: &mut [Rows],
        spec: &Spec,
        layout: &mut Layout,
        unit: f64,
    ) -> Result<Self, Error> {
        let (n_random, n_stated) = (layout.n_random(), layout.n_random() + layout.fixed.len());
        let (mut sections, width) =
            (sections(spec, layout, shards[0].design.n_columns()), shards[0].design.n_columns());
        let standardiser = Standardiser::new(shards, &sections, &layout.team)?;
        shards.par_iter_mut().for_each(|shard| standardiser.apply(&mut shard.design));
        let Orthonormal { mut transform, projections } =
            orthonormalise(shards, &mut sections, &layout.team)?;

        let mut kept: Vec<usize> =
            sections.iter().flat_map(|section| section.kept.clone()).collect();
        let rms = unit * (layout.team.count(shards.iter().map(Rows::len).sum()) as f64).sqrt();
        sections
            .iter()
            .filter(|own| own.stays)
            .flat_map(|own| &own.kept)
            .for_each(|j| transform[(*j, *j)] = unit / rms);
        let mut design = Matrix::from_fn(width, kept.len() + 1, |i, j| {
            kept.get(j).map_or(0.0, |j| rms * transform[(i, *j)])
        });
        let mut combinations = Matrix::from_fn(width - n_random, kept.len() - n_random, |i, j| {
            projections[(kept[n_random + j], n_random + i)] / rms
        });
        let fitted = design
            .block(0..width, n_random..kept.len())
            .apply(combinations.row(width - n_random - 1));
        for (i, fitted) in fitted.into_iter().enumerate() {
            design[(i, kept.len())] =
                standardiser.scales[width - 1] * (f64::from(i == width - 1) - fitted);
        }
        shards.par_iter_mut().for_each(|shard| shard.design = shard.design.times(design.view()));

        standardiser.undo_on_combinations(&mut combinations, n_random);
        let stated = standardiser.undo_on_transform(design);
        let (random, fixed) = (
            stated.block(0..n_random, 0..n_random),
            stated.block(n_random..n_stated, n_random..kept.len()),
        );
        kept = kept[n_random..].iter().map(|j| j - n_random).collect();
        layout.keep_fixed(&kept);
        Ok(Self { random, fixed, kept, combinations })
    }
}

fn sections(spec: &Spec, layout: &Layout, width: usize) -> Vec<Section> {
    let section = |columns: Range<usize>, constant: Option<usize>, term| Section {
        kept: columns.clone().collect(),
        constant: constant.map(|j| columns.start + j),
        columns,
        term,
        followers: 0..0,
        stays: false,
    };
    let mut sections = Vec::new();
    for (group, placed) in
        layout.groups().flat_map(|group| group.terms.iter().map(move |placed| (group, placed)))
    {
        let constant =
            spec.random[placed.term].blocks.iter().position(|block| *block == Block::Constant);
        sections.push(Section {
            stays: placed.process.is_some(),
            ..section(group.columns_of(placed), constant, Some(placed.term))
        });
    }
    let (first_fixed, mut start) = (sections.len(), layout.n_random());
    for columns in layout.fixed.chunk_by(|a, b| a.score == b.score) {
        let constant =
            columns.iter().position(|column| spec.fixed[column.term].block == Block::Constant);
        sections.push(section(start..start + columns.len(), constant, None));
        start += columns.len();
    }
    sections.get_mut(first_fixed).into_iter().for_each(|section| section.followers = start..width);
    sections
}

/// (x − centre) / scale for each column, which then lies between −1 and 1.
struct Standardiser {
    centres: Vec<f64>,
    scales: Vec<f64>,
    /// For each column that is centred, the constant column that makes up for it.
    constants: Vec<Option<usize>>,
}

impl Standardiser {
    fn new(shards: &[Rows], sections: &[Section], team: &Team) -> Result<Self, Error> {
        let width = shards[0].design.n_columns();
        let (mut least, mut most) = (vec![f64::INFINITY; width], vec![f64::NEG_INFINITY; width]);
        for row in shards.iter().flat_map(|shard| shard.design.rows().iter()) {
            for ((x, least), most) in row.iter().zip(&mut least).zip(&mut most) {
                (*least, *most) =
                    (if x < least { *x } else { *least }, if x > most { *x } else { *most });
            }
        }
        team.widen(&mut least, &mut most);
        let mut constants = vec![None; width];
        for section in sections {
            let members = section.columns.clone().chain(section.followers.clone());
            members.for_each(|j| constants[j] = section.constant.filter(|constant| *constant < j));
        }
        let (mut centres, mut scales) = (vec![0.0; width], vec![1.0; width]);
        for j in 0..width {
            let size = least[j].abs().max(most[j].abs());
            if size > 1e140 {
                return Err(Error::Overflow);
            }
            centres[j] = if constants[j].is_some() { 0.5 * (least[j] + most[j]) } else { 0.0 };
            let reach = (most[j] - centres[j]).max(centres[j] - least[j]);
            scales[j] = if reach > ROUNDING * size { reach } else { 0.0 };
        }
        sections
            .iter()
            .filter(|own| own.stays)
            .for_each(|own| scales[own.columns.clone()].fill(1.0));
        Ok(Self { centres, scales, constants })
    }

    fn slope(&self, j: usize) -> f64 {
        if self.scales[j] > 0.0 { self.scales[j].recip() } else { 0.0 }
    }

    fn apply(&self, design: &mut Matrix) {
        let slopes: Vec<f64> = (0..self.scales.len()).map(|j| self.slope(j)).collect();
        for row in design.values_mut().chunks_exact_mut(slopes.len()) {
            row.iter_mut()
                .zip(&self.centres)
                .zip(&slopes)
                .for_each(|((x, centre), slope)| *x = (*x - centre) * slope);
        }
    }

    /// Makes a `transform` of the standardised columns one of the stated columns.
    fn undo_on_transform(&self, mut transform: Matrix) -> Matrix {
        for j in 0..self.scales.len() {
            mtrl_linalg::scale(self.slope(j), transform.row_mut(j));
            if let Some(constant) = self.constants[j] {
                let own = transform.row(j).to_vec();
                axpy(-self.centres[j], &own, transform.row_mut(constant));
            }
        }
        transform
    }

    /// Makes the `combinations` that give the standardised columns from `first` on give the stated ones.
    fn undo_on_combinations(&self, combinations: &mut Matrix, first: usize) {
        for j in first..self.scales.len() {
            mtrl_linalg::scale(self.scales[j], combinations.row_mut(j - first));
            if let Some(constant) = self.constants[j] {
                let one = combinations.row(constant - first).to_vec();
                axpy(self.centres[j], &one, combinations.row_mut(j - first));
            }
        }
    }
}

struct Orthonormal {
    /// The kept columns of the designs times this are orthonormal within each section.
    transform: Matrix,
    /// Entry (i, j) is the inner product of orthonormal column i with column j, if that is in its section or
    /// follows it.
    projections: Matrix,
}

/// Takes the aliased columns out of the `sections`.
fn orthonormalise(
    shards: &[Rows],
    sections: &mut [Section],
    team: &Team,
) -> Result<Orthonormal, Error> {
    let gram = gram_matrix(shards, None, team);
    loop {
        let (mut first, mut is_close) = (Matrix::identity(gram.n_rows()), false);
        for Section { kept, .. } in sections.iter().filter(|own| !own.stays) {
            let mut root = select(&gram, kept);
            (0..kept.len()).for_each(|j| {
                root[(j, j)] = (1.0 + SHIFT) * root[(j, j)] + f64::from(root[(j, j)] == 0.0)
            });
            inverse_root(&mut root)?;
            is_close |= kept
                .iter()
                .enumerate()
                .any(|(j, own)| CLOSE * root[(j, j)].powi(2) * gram[(*own, *own)] > 1.0);
            place(&root, kept, &mut first);
        }
        let rough = if is_close {
            gram_matrix(shards, Some(&first), team)
        } else {
            first.t().times(gram.times(first.view()).view())
        };

        let mut is_final = true;
        for section in sections.iter_mut().filter(|own| !own.stays) {
            let least = |j: &usize| ALIASED * gram[(*j, *j)] * first[(*j, *j)].powi(2);
            let aliased = dependent(
                select(&rough, &section.kept),
                &Vec::from_iter(section.kept.iter().map(least)),
            );
            if let Some(term) = section.term.filter(|_| !aliased.is_empty()) {
                return Err(Error::AliasedRandom { term });
            }
            aliased.iter().rev().for_each(|j| _ = section.kept.remove(*j));
            is_final &= aliased.is_empty();
        }
        if is_final {
            return refine(&gram, &first, &rough, sections);
        }
    }
}

/// The second decomposition. `rough` is the Gram matrix of the columns under the `first` one.
fn refine(
    gram: &Matrix,
    first: &Matrix,
    rough: &Matrix,
    sections: &[Section],
) -> Result<Orthonormal, Error> {
    let size = gram.n_rows();
    let mut second = Matrix::identity(size);
    for Section { kept, .. } in sections.iter().filter(|own| !own.stays) {
        let mut root = select(rough, kept);
        inverse_root(&mut root)?;
        place(&root, kept, &mut second);
    }
    let transform = first.times(second.view());
    // A column that the first decomposition left as it was has its accurate inner products in `rough`.
    let (of_kept, of_others) = (transform.t().times(gram.view()), second.t().times(rough.view()));
    let mut projections = Matrix::zeros(size, size);
    for section in sections {
        for j in section.columns.clone().chain(section.followers.clone()) {
            let source = if section.kept.binary_search(&j).is_ok() { &of_kept } else { &of_others };
            section.kept.iter().for_each(|i| projections[(*i, j)] = source[(*i, j)]);
        }
    }
    Ok(Orthonormal { transform, projections })
}

/// The inner products of the designs' columns, after any `transform`.
fn gram_matrix(shards: &[Rows], transform: Option<&Matrix>, team: &Team) -> Matrix {
    let square = |design: &Matrix| design.t().times(design.view());
    let of_shard = |shard: &Rows| match transform {
        Some(transform) => square(&shard.design.times(transform.view())),
        None => square(&shard.design),
    };
    let mut parts: Vec<Matrix> = shards.par_iter().map(of_shard).collect();
    let mut sum = parts.swap_remove(0);
    parts.iter().for_each(|part| sum.add(1.0, part));
    team.add_up(sum.values_mut());
    sum
}

fn select(matrix: &Matrix, columns: &[usize]) -> Matrix {
    Matrix::from_fn(columns.len(), columns.len(), |i, j| matrix[(columns[i], columns[j])])
}

/// The reverse of [`select`].
fn place(block: &Matrix, columns: &[usize], matrix: &mut Matrix) {
    for (row, i) in block.rows().iter().zip(columns) {
        row.iter().zip(columns).for_each(|(value, j)| matrix[(*i, *j)] = *value);
    }
}

/// The columns of whose square the earlier ones leave no more than their entry of `least`, by Cholesky's
/// method on their `gram` matrix.
fn dependent(mut gram: Matrix, least: &[f64]) -> Vec<usize> {
    let mut found = Vec::new();
    for i in 0..least.len() {
        for j in 0..i {
            let left = gram[(i, j)] - dot(&gram.row(i)[..j], &gram.row(j)[..j]);
            gram[(i, j)] = if gram[(j, j)] > 0.0 { left / gram[(j, j)] } else { 0.0 };
        }
        let left = gram[(i, i)] - dot(&gram.row(i)[..i], &gram.row(i)[..i]);
        gram[(i, i)] = if left > least[i] { left.sqrt() } else { 0.0 };
        found.extend((left <= least[i]).then_some(i));
    }
    found
}
