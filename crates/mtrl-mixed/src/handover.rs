//! Passes variance from the slopes to an atom that comes, and back from one that goes.
//!
//! Until an atom is there, each slope's own variance stands in for the atom's part of that slope. So
//! a search sees only the atom's covariances between slopes, and finds it too short. Left to the
//! sweeps, the variance would pass from the slopes to the atom a little at a time. And a slope that
//! an atom had left with next to none would hardly grow again once the atom had gone.

use mtrl_linalg::{Matrix, Rows, scale};

use crate::prior::{Prior, placed};

/// An atom along one slope would be hidden altogether. No more than this share is taken to be.
const MOST_HIDDEN: f64 = 0.6;
/// A slope keeps this share of its variance, from which it can grow back if the atom fails.
const LEAST_LEFT: f64 = 0.1;

/// A term of the heads, and the entry of an atom that is about the same column.
struct Twin {
    term: usize,
    entry: usize,
}

/// Lengthens the atoms from the `first` on, and takes their variance from the slopes'. `information` is
/// on the dictionary's dense columns.
pub(crate) fn hand_over(prior: &mut Prior, first: usize, information: &Matrix) {
    let twins = twins(prior);
    let Prior { dictionary, heads, .. } = prior;
    for k in first..dictionary.rank() {
        let hidden = hidden_share(dictionary.atoms.row(k), &twins, information);
        scale((1.0 - hidden.min(MOST_HIDDEN)).sqrt().recip(), dictionary.atoms.row_mut(k));
    }
    for Twin { term, entry } in twins {
        let taken = variance_in(dictionary.atoms.rows().slice(first..dictionary.rank()), entry);
        let variance = &mut heads[term].variance;
        *variance = (*variance - taken).max(LEAST_LEFT * *variance);
    }
}

/// Gives the slopes the variance of some `atoms` that have been dropped.
pub(crate) fn hand_back(prior: &mut Prior, atoms: &Matrix) {
    for Twin { term, entry } in twins(prior) {
        prior.heads[term].variance += variance_in(atoms.rows(), entry);
    }
}

/// The variance that some `atoms` give the slope of one `entry`.
fn variance_in(atoms: Rows<'_>, entry: usize) -> f64 {
    atoms.iter().map(|atom| atom[entry].powi(2)).sum()
}

/// The share of an atom's variance that the slopes' own have hidden. For a whitened atom u of unit
/// length, taking the diagonal from uuᵀ leaves 1 − Σ uⱼ⁴ along u.
fn hidden_share(atom: &[f64], twins: &[Twin], information: &Matrix) -> f64 {
    let square = |j: usize| atom[j].powi(2) * information[(j, j)];
    let total = (0..atom.len()).map(square).sum::<f64>().max(1e-150);
    twins.iter().map(|twin| (square(twin.entry) / total).powi(2)).sum()
}

fn twins(prior: &Prior) -> Vec<Twin> {
    let twin = |term: usize| {
        let block = &prior.heads[term].block;
        let column = placed(&prior.mean)
            .find_map(|(own, columns)| Some(columns.start + own.block.place_of(block)?))?;
        let entry = prior.dictionary.columns.iter().position(|own| *own == column)?;
        Some(Twin { term, entry })
    };
    (0..prior.heads.len()).filter_map(twin).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::design::Dense;
    use crate::prior::Term;

    #[test]
    fn a_hidden_atom_is_restored_and_each_slope_keeps_its_total_variance() {
        let term = |block, variance| Term { block, variance, hyperprior: Default::default() };
        let line = Dense::Line { input: 0, centre: 0.0, slope: 1.0 };
        let level = |first, count| Dense::Levels { input: 1, first, shares: vec![0.25; count] };
        let mut prior = Prior {
            mean: [Dense::Constant, line.clone(), level(0, 4)].map(|own| term(own, 1.0)).into(),
            heads: [Dense::Constant, line, level(2, 1)].map(|own| term(own, 3.0)).into(),
            ..Prior::default()
        };
        // The atom is one on the line and on level 2. Without its diagonal, its square is
        // [[0, 1], [1, 0]] there, whose leading part is that of an atom with entries √½.
        let atom = |entry: f64| vec![0.0, entry, 0.0, 0.0, entry, 0.0];
        prior.dictionary.columns = (0..6).collect();
        prior.dictionary.atoms = Matrix::new(1, 6, atom(0.5f64.sqrt())).unwrap();
        hand_over(&mut prior, 0, &Matrix::from_fn(6, 6, |j, k| f64::from(j == k)));

        let found = prior.dictionary.entries().chain(prior.heads.iter().map(|own| &own.variance));
        for (found, expected) in found.zip([atom(1.0), vec![3.0, 2.0, 2.0]].concat()) {
            assert!((found - expected).abs() < 1e-12, "{found} for {expected}");
        }
        let dropped = prior.dictionary.atoms.clone();
        hand_back(&mut prior, &dropped);
        assert!(prior.heads.iter().all(|own| (own.variance - 3.0).abs() < 1e-12));
    }
}
