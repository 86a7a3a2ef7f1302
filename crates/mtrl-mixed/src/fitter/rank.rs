//! Adds and drops atoms. Variance passes from the slopes to one that comes, and back from one that goes.
//!
//! Until an atom is there, each slope's own variance stands in for the atom's part of that slope. So
//! a search sees only the atom's covariances between slopes, and finds it too short. Left to the
//! sweeps, the variance would pass from the slopes to the atom a little at a time. And a slope that
//! an atom had left with next to none would hardly grow again once the atom had gone.

use mtrl_linalg::{Matrix, Rows, scale};
use mtrl_spec::{Grouping, Spec};

use super::state::Fitter;
use super::step::Step;

/// An atom along one slope would be hidden altogether. No more than this share is taken to be.
const MOST_HIDDEN: f64 = 0.6;
/// A slope keeps this share of its variance, from which it can grow back if the atom fails.
const LEAST_LEFT: f64 = 0.1;

impl Fitter<'_> {
    /// Adds `count` atoms to the model's dictionary. They start from `directions`, and any others at zero.
    pub fn add_atoms<'d>(&mut self, directions: impl IntoIterator<Item = &'d [f64]>, count: usize) {
        let Some(factor) = self.spec.factor_mut() else { return };
        let rank = factor.rank();
        factor.mix(&Matrix::from_fn(rank + count, rank, |k, old| f64::from(k == old)));
        for (k, direction) in (rank..rank + count).zip(directions) {
            factor.atoms.row_mut(k).copy_from_slice(direction);
        }
        let (dictionary, mut information) =
            (&self.design.dictionary, vec![0.0; factor.atoms.n_columns()]);
        for (entry, j) in dictionary.entries.iter().zip(&dictionary.columns) {
            information[*entry] =
                self.posteriors.iter().map(|own| own.mean.information[(*j, *j)]).sum();
        }
        transfer_to_atoms(&mut self.spec, rank, &information);
    }

    /// Keeps only the atoms whose entries of [`Step::atom_merits`] are `kept`.
    pub fn keep_atoms(&mut self, step: &Step, kept: &[bool]) {
        let Some((update, factor)) = step.atoms.as_ref().zip(self.spec.factor_mut()) else {
            return;
        };
        let [kept, dropped] = [true, false].map(|wanted| {
            let rows: Vec<usize> = (0..kept.len()).filter(|k| kept[*k] == wanted).collect();
            Matrix::from_fn(rows.len(), kept.len(), |k, j| update.basis[(rows[k], j)])
        });
        let dropped = dropped.times(factor.atoms.view());
        factor.mix(&kept);
        transfer_to_slopes(&mut self.spec, dropped.rows());
    }
}

/// A random term by task, and the entry of an atom that is about the same column.
struct Overlap {
    term: usize,
    entry: usize,
}

fn overlaps(spec: &Spec) -> Vec<Overlap> {
    let overlap = |term: usize| {
        let (slope, dictionary) = (&spec.random[term], spec.dictionary()?.0);
        let block = slope
            .blocks
            .first()
            .filter(|_| slope.grouping == Grouping::Task && slope.variance().is_some())?;
        let entry = dictionary
            .columns()
            .find_map(|(own, entries)| Some(entries.start + own.place_of(block)?))?;
        Some(Overlap { term, entry })
    };
    (0..spec.random.len()).filter_map(overlap).collect()
}

/// Lengthens the atoms from the `first` on, and takes their variance from the slopes'. The rows have this
/// `information` on each entry of an atom.
fn transfer_to_atoms(spec: &mut Spec, first: usize, information: &[f64]) {
    let overlaps = overlaps(spec);
    let Some(factor) = spec.factor_mut() else { return };
    for k in first..factor.rank() {
        let hidden = hidden_share(factor.atoms.row(k), &overlaps, information);
        scale((1.0 - hidden.min(MOST_HIDDEN)).sqrt().recip(), factor.atoms.row_mut(k));
    }
    let added = factor.atoms.rows().slice(first..factor.rank()).to_matrix();
    for Overlap { term, entry } in overlaps {
        if let Some(variance) = spec.random[term].variance_mut() {
            variance.value = (variance.value - variance_in(added.rows(), entry))
                .max(LEAST_LEFT * variance.value);
        }
    }
}

/// Gives the slopes the variance of some `atoms` that have been dropped.
fn transfer_to_slopes(spec: &mut Spec, atoms: Rows<'_>) {
    for Overlap { term, entry } in overlaps(spec) {
        if let Some(variance) = spec.random[term].variance_mut() {
            variance.value += variance_in(atoms, entry);
        }
    }
}

/// The variance that some `atoms` give the slope of one `entry`.
fn variance_in(atoms: Rows<'_>, entry: usize) -> f64 {
    atoms.iter().map(|atom| atom[entry].powi(2)).sum()
}

/// The share of an atom's variance that the slopes' own have hidden. For a whitened atom u of unit
/// length, taking the diagonal from uuᵀ leaves 1 − Σ uⱼ⁴ along u.
fn hidden_share(atom: &[f64], overlaps: &[Overlap], information: &[f64]) -> f64 {
    let square = |j: usize| atom[j].powi(2) * information[j];
    let total = (0..atom.len()).map(square).sum::<f64>().max(1e-150);
    overlaps.iter().map(|overlap| (square(overlap.entry) / total).powi(2)).sum()
}

#[cfg(test)]
mod tests {
    use mtrl_data::Tasks;
    use mtrl_family::LossKind;
    use mtrl_spec::{Block, RandomTerm, Response, Variance};

    use super::*;

    #[test]
    fn a_hidden_atom_is_restored_and_each_slope_keeps_its_total_variance() {
        let tasks = Tasks::new(Matrix::zeros(1, 2), vec![0.0], &[1]).unwrap();
        let mut spec = Spec::new(
            Response::new(LossKind::Squared.likelihood().unwrap(), None, &tasks).unwrap(),
            2,
        );
        let line = Block::Line { input: 0, centre: 0.0, slope: 1.0 };
        let level = |first, count| Block::Levels { input: 1, first, shares: vec![0.25; count] };
        let slope = |block| RandomTerm::scalar(Grouping::Task, block, Variance::fixed(3.0));
        spec.random = [Block::Constant, line.clone(), level(2, 1)].map(slope).into();
        spec.random.push(RandomTerm::dictionary(vec![Block::Constant, line, level(0, 4)]));
        // The atom is one on the line and on level 2. Without its diagonal, its square is
        // [[0, 1], [1, 0]] there, whose leading part is that of an atom with entries √½.
        let atom = |entry: f64| vec![0.0, entry, 0.0, 0.0, entry, 0.0];
        spec.factor_mut().unwrap().atoms = Matrix::new(1, 6, atom(0.5f64.sqrt())).unwrap();
        transfer_to_atoms(&mut spec, 0, &[1.0; 6]);

        let atoms = spec.factor_mut().unwrap().atoms.clone();
        let found =
            atoms.values().iter().chain(spec.variances().map(|(_, variance)| &variance.value));
        for (found, expected) in found.zip([atom(1.0), vec![3.0, 2.0, 2.0]].concat()) {
            assert!((found - expected).abs() < 1e-12, "{found} for {expected}");
        }
        transfer_to_slopes(&mut spec, atoms.rows());
        assert!(spec.variances().all(|(_, variance)| (variance.value - 3.0).abs() < 1e-12));
    }
}
