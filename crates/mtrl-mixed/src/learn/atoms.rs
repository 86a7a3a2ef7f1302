//! Learns the atoms from the marginal likelihood, by Fisher scoring.
//!
//! The information about D is taken to be M ⊗ ΦᵀV⁻¹Φ, where M is the codes' reliability. In M's
//! eigenbasis each atom then has a step of its own, under a ridge that the evidence sets. The same
//! approximation gives D's posterior, and so the degrees of freedom that it takes from the rows.
//!
//! An atom's length is a standard deviation, and is learned as the other variances are. A ridge
//! would shrink it far too much, since the mode of a distribution in many dimensions lies much nearer
//! to zero than its draws do.

use mtrl_data::Team;
use mtrl_linalg::{Cholesky, Eigen, Matrix, axpy, dot, eigen};
use mtrl_spec::{Block, Design, Factor, Hyperprior};

use super::codes::Codes;
use super::variances::{Unknown, step_alone};
use crate::error::Error;
use crate::posterior::evidence::{AtomSums, Evidence};
use crate::posterior::heads::Posterior;

/// The intercept's entry has this many times the prior standard deviation of a column's.
const INTERCEPT_SCALE: f64 = 3.0;
/// The share of the scoring step that is taken, since the information is only approximate.
const DAMPING: f64 = 0.9;
/// Each fitted entry makes the atom look this much stronger than it is, in units of a squared code,
/// once for the noise that it took up and in part again for the error that it brings to new rows.
const OPTIMISM: f64 = 1.5;
/// An atom's feature changes by at most this share of itself in a sweep.
const LONGEST_STEP: f64 = 0.7;
/// Reliabilities whose log odds differ by less than this are about equal.
const ALIKE: f64 = 0.3;

/// What one sweep found about the dictionary.
pub(crate) struct AtomUpdate {
    /// The atoms to try next.
    pub factor: Factor,
    /// How much a change of each of its entries matters, atom by atom.
    pub weights: Vec<f64>,
    /// One a row, the combinations of the atoms that have uncorrelated codes, best measured first.
    pub basis: Matrix,
    /// What each of those is worth.
    pub merits: Vec<AtomMerit>,
}

/// What an atom is worth.
#[derive(Debug, Clone, Copy)]
pub struct AtomMerit {
    /// The share of a code's prior variance that a task's rows remove.
    pub reliability: f64,
    /// The log likelihood that it adds less its effective number of entries, as in Akaike's criterion.
    pub net_gain: f64,
}

/// ΦᵀV⁻¹Φ on the dictionary's dense columns, summed over the scores, for entries in units of their
/// `scales`.
pub(crate) fn dense_information(
    design: &Design,
    posteriors: &[Posterior],
    scales: &[f64],
) -> Matrix {
    let columns = &design.dictionary.columns;
    Matrix::from_fn(columns.len(), columns.len(), |j, k| {
        let each = posteriors.iter().map(|own| own.mean.information[(columns[j], columns[k])]);
        each.sum::<f64>() * scales[j] * scales[k]
    })
}

/// The diagonal of ΦᵀV⁻¹Φ on one sparse block, summed over the scores.
pub(crate) fn sparse_information(
    design: &Design,
    posteriors: &[Posterior],
    block: usize,
) -> Vec<f64> {
    let sum = |j: usize| posteriors.iter().map(|own| own.mean.sparse_information[j]).sum();
    design.sparse[block].columns.clone().map(sum).collect()
}

pub(crate) fn update(
    design: &Design,
    posteriors: &[Posterior],
    mut sums: AtomSums,
    team: &Team,
) -> Result<AtomUpdate, Error> {
    mtrl_linalg::scale(1.0 / sums.information.max(1e-300), sums.reliability.values_mut());
    let Eigen { values: reliabilities, vectors: basis, .. } = eigen(&sums.reliability)?;
    let space = Space::new(design, posteriors)?;
    let mut factor = design.dictionary.factor.clone();
    factor.mix(&basis);
    let gradient = basis.times(sums.gradient(design).view());
    let codes = Codes::new(design, posteriors, &basis, team);

    let rank = factor.rank();
    let before: Vec<_> = (0..rank).map(|k| space.coordinates(factor.atoms.row(k), false)).collect();
    let atom = |k: usize| Atom {
        entries: &before[k],
        all: &before,
        gradient: space.coordinates(gradient.row(k), true),
        reliability: reliabilities[k].clamp(1e-9, 1.0 - 1e-9),
        code_square: codes.mean_squares[k],
        n_codes: codes.count,
        space: &space,
    };
    let atoms: Vec<Atom<'_>> = (0..rank).map(atom).collect();

    let (mut merits, mut after) = (Vec::new(), Vec::new());
    for (k, (atom, variances)) in atoms.iter().zip(ridges(&atoms)).enumerate() {
        let freedom = atom.freedom(&variances);
        merits
            .push(AtomMerit { reliability: atom.reliability, net_gain: codes.gains[k] - freedom });
        factor.uncertainty[k] = freedom / (atom.curvature_factor() * sums.information.max(1e-300));
        after.push(atom.next(&variances, freedom)?);
        space.set(factor.atoms.row_mut(k), &after[k]);
    }
    factor.mix(&space.alignment(&before, &after)?);
    factor.mix(&basis.t().to_matrix());
    let weights = space.weights(&sums.reliability);
    Ok(AtomUpdate { factor, weights, basis, merits })
}

/// The prior variances of each atom's coordinates. Atoms that are about equally reliable share
/// theirs, since which combinations of them the basis picks is then an accident.
fn ridges(atoms: &[Atom<'_>]) -> Vec<Vec<f64>> {
    let own: Vec<Vec<f64>> = atoms.iter().map(Atom::prior_variances).collect();
    let log_odds = |atom: &Atom<'_>| (atom.reliability / (1.0 - atom.reliability)).ln();
    let shared = |atom: &Atom<'_>| {
        let (mut variances, mut total) = (vec![0.0; atom.entries.len()], 0.0);
        for (other, theirs) in atoms.iter().zip(&own) {
            let likeness = (-0.5 * ((log_odds(atom) - log_odds(other)) / ALIKE).powi(2)).exp();
            axpy(likeness, theirs, &mut variances);
            total += likeness;
        }
        mtrl_linalg::scale(1.0 / total, &mut variances);
        variances
    };
    atoms.iter().map(shared).collect()
}

/// Coordinates for an atom in which the information is diagonal: the eigenvectors of the dense
/// columns' information, and then the embeddings' own columns.
struct Space {
    /// The entries of an atom, the dense ones first.
    entries: Vec<usize>,
    scales: Vec<f64>,
    dense: Matrix,
    vectors: Matrix,
    /// The information along each coordinate.
    information: Vec<f64>,
    /// The coordinates of each block, which share a prior variance. The first is the dense one.
    blocks: Vec<std::ops::Range<usize>>,
}

impl Space {
    fn new(design: &Design, posteriors: &[Posterior]) -> Result<Self, Error> {
        let dictionary = &design.dictionary;
        let intercept = design.dense.iter().find(|placed| placed.block == Block::Constant);
        let is_intercept = |j: &usize| intercept.is_some_and(|placed| placed.columns.contains(j));
        let scale = |j: &usize| if is_intercept(j) { INTERCEPT_SCALE } else { 1.0 };
        let scales: Vec<f64> = dictionary.columns.iter().map(scale).collect();
        let dense = dense_information(design, posteriors, &scales);
        let Eigen { values, vectors, .. } = eigen(&dense)?;
        let mut information: Vec<f64> = values.iter().map(|value| value.max(0.0)).collect();
        let mut blocks = Vec::from_iter(std::iter::once(0..information.len()));
        let mut entries = dictionary.entries.clone();
        for embedding in &dictionary.embeddings {
            let start = information.len();
            information.extend(sparse_information(design, posteriors, embedding.block));
            blocks.push(start..information.len());
            entries.extend(embedding.entries.clone());
        }
        Ok(Self { entries, scales, dense, vectors, information, blocks })
    }

    fn coordinates(&self, atom: &[f64], is_gradient: bool) -> Vec<f64> {
        let scaled = |(j, scale): (&usize, &f64)| {
            if is_gradient { atom[*j] * scale } else { atom[*j] / scale }
        };
        let dense: Vec<f64> = self.entries.iter().zip(&self.scales).map(scaled).collect();
        let rotated = self.vectors.rows().iter().map(|vector| dot(vector, &dense));
        rotated.chain(self.entries[dense.len()..].iter().map(|j| atom[*j])).collect()
    }

    /// Sets `atom` from its coordinates.
    fn set(&self, atom: &mut [f64], coordinates: &[f64]) {
        let (rotated, embedded) = coordinates.split_at(self.scales.len());
        let mut dense = vec![0.0; rotated.len()];
        self.vectors.rows().accumulate(rotated, &mut dense);
        let values = dense
            .iter()
            .zip(&self.scales)
            .map(|(x, scale)| x * scale)
            .chain(embedded.iter().copied());
        self.entries.iter().zip(values).for_each(|(j, value)| atom[*j] = value);
    }

    /// The inner product that the information defines.
    fn inner(&self, left: &[f64], right: &[f64]) -> f64 {
        left.iter().zip(right).zip(&self.information).map(|((x, y), weight)| x * y * weight).sum()
    }

    /// The rotation that brings the atoms `after` a step closest to those `before` it. Rotating the
    /// atoms changes nothing, so a step that did would never end.
    fn alignment(&self, before: &[Vec<f64>], after: &[Vec<f64>]) -> Result<Matrix, Error> {
        let mut overlaps =
            Matrix::from_fn(before.len(), after.len(), |j, k| self.inner(&before[j], &after[k]));
        overlaps.add_diagonal(1e-6 * overlaps[(0, 0)].max(1e-100));
        let squares = eigen(&overlaps.t().to_matrix().times(overlaps.view()))?;
        Ok(overlaps.times(squares.map(|value| value.max(1e-250).sqrt().recip()).view()))
    }

    fn weights(&self, reliability: &Matrix) -> Vec<f64> {
        let mut weights = Matrix::zeros(reliability.n_rows(), self.entries.len());
        for (j, entry) in self.entries.iter().enumerate() {
            let information = self
                .scales
                .get(j)
                .map_or(self.information[j], |scale| self.dense[(j, j)] / (scale * scale));
            for k in 0..weights.n_rows() {
                weights[(k, *entry)] = (reliability[(k, k)] * information).max(0.0).sqrt();
            }
        }
        weights.into_values()
    }
}

/// One atom in the coordinates of a [`Space`].
struct Atom<'a> {
    entries: &'a [f64],
    /// The entries of every atom.
    all: &'a [Vec<f64>],
    gradient: Vec<f64>,
    /// With each task weighed by its information, as a step needs it.
    reliability: f64,
    /// The mean square of the tasks' codes for it, and their number.
    code_square: f64,
    n_codes: f64,
    space: &'a Space,
}

impl Atom<'_> {
    /// The factor that turns a coordinate's information into the curvature along it.
    fn curvature_factor(&self) -> f64 {
        self.reliability.max(self.code_square)
    }

    fn curvature(&self, j: usize) -> f64 {
        self.curvature_factor() * self.space.information[j]
    }

    /// The prior variance of each coordinate: for each block, the fixed point of MacKay's update.
    fn prior_variances(&self) -> Vec<f64> {
        let mut variances = Vec::with_capacity(self.entries.len());
        for (b, block) in self.space.blocks.iter().enumerate() {
            let typical =
                block.clone().map(|j| self.curvature(j)).sum::<f64>() / block.len() as f64;
            let (least, most) = (1e-4 / typical.max(1e-200), 1e12 / typical.max(1e-200));
            let mut variance = 1e4 * least;
            for _ in 0..30 {
                let (mut squares, mut freedom) = (0.0, 1e-12);
                for j in block.clone() {
                    let curvature = self.curvature(j);
                    let kept = variance / (1.0 + variance * curvature);
                    // An embedding's entries may still be zero, so take those that a step would give.
                    let stepped = kept * (curvature * self.entries[j] + self.gradient[j]);
                    squares += if b == 0 { self.entries[j] } else { stepped }.powi(2);
                    freedom += kept * curvature;
                }
                variance = (squares / freedom).clamp(least, most);
            }

            variances.extend(block.clone().map(|_| variance));
        }
        variances
    }

    /// The effective number of entries.
    fn freedom(&self, variances: &[f64]) -> f64 {
        variances.iter().enumerate().map(|(j, v)| 1.0 - 1.0 / (1.0 + v * self.curvature(j))).sum()
    }

    /// The atom after a turn and a change of length.
    fn next(&self, variances: &[f64], freedom: f64) -> Result<Vec<f64>, Error> {
        let mut step = self.turn(variances)?;
        axpy(1.0, &self.lean(), &mut step);
        let [length, step_length] =
            [self.entries, &step].map(|own| self.space.inner(own, own).sqrt());
        let mut next = self.entries.to_vec();
        axpy(DAMPING.min(LONGEST_STEP * length / step_length.max(1e-150)), &step, &mut next);
        mtrl_linalg::scale((0.5 * self.log_stretch(freedom)).exp(), &mut next);
        Ok(next)
    }

    /// [`Atom::curvature_factor`] for a step. With few tasks, chance makes the true curvature larger
    /// than its expectation.
    fn step_factor(&self) -> f64 {
        let chance = (self.entries.len() as f64 / self.n_codes).sqrt().min(0.3);
        self.curvature_factor() + (1.0 - self.reliability) * chance
    }

    /// The step out of the atoms' span, under the ridge. Lagrange multipliers keep it orthogonal to
    /// every atom.
    fn turn(&self, variances: &[f64]) -> Result<Vec<f64>, Error> {
        let (information, factor) = (&self.space.information, self.step_factor());
        let (rank, size) = (self.all.len(), self.entries.len());
        let inverse: Vec<f64> =
            (0..size).map(|j| 1.0 / (factor * information[j] + 1.0 / variances[j])).collect();
        let slope = |j: usize| self.gradient[j] - self.entries[j] / variances[j];
        let mut step: Vec<f64> = (0..size).map(|j| inverse[j] * slope(j)).collect();

        let normals = Matrix::from_fn(rank, size, |k, j| self.all[k][j] * information[j]);
        let outwards = Matrix::from_fn(rank, size, |k, j| normals[(k, j)] * inverse[j]);
        let (overlaps, mut factor) = (normals.times(outwards.t()), Cholesky::default());
        factor.factorise(&overlaps, |k| {
            1e-9 * overlaps[(k, k)] + 1e-12 * overlaps[(0, 0)] + 1e-200
        })?;
        let mut multipliers: Vec<f64> = normals.rows().iter().map(|own| -dot(own, &step)).collect();
        factor.solve(&mut multipliers);
        outwards.rows().accumulate(&multipliers, &mut step);
        Ok(step)
    }

    /// The step towards the other atoms. Two that lean towards each other change the same
    /// covariance, so each goes half of the way.
    fn lean(&self) -> Vec<f64> {
        let mut step = vec![0.0; self.entries.len()];
        for other in self.all.iter().filter(|other| *other != self.entries) {
            let curvature = self.step_factor() * self.space.inner(other, other);
            axpy(0.5 * dot(&self.gradient, other) / curvature.max(1e-200), other, &mut step);
        }
        step
    }

    /// The logarithm of the factor by which the variance along the atom should change.
    fn log_stretch(&self, freedom: f64) -> f64 {
        let expected = self.n_codes * self.reliability;
        let optimism = OPTIMISM * freedom * (2.0 * (1.0 - self.reliability)).min(1.0);
        let observed = (expected + dot(self.entries, &self.gradient) - optimism).max(0.0);
        let curvature = expected * (self.reliability + 0.3 * (1.0 - self.reliability));
        let evidence =
            Evidence { observed, expected, curvature, own_curvature: curvature, scatter: 0.0 };
        let hyperprior = Hyperprior { anchor: 1.0, ..Hyperprior::default() };
        step_alone(&Unknown { variance: 1.0, hyperprior, evidence }).clamp(-1.0, 1.5)
    }
}
