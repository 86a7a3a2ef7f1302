//! Proposes new atoms: the directions in which the tasks' residuals vary more than chance allows.
//!
//! Each task has a score vector ΦᵀV⁻¹r. Whitened, these would be uncorrelated if the model lacked no
//! atom, so the leading eigenvectors of their covariance are the candidates. Giving every entry a
//! random sign shows how large an eigenvalue chance gives (Hong, Sheng and Dobriban, 2020).

use mtrl_linalg::{Matrix, Random, axpy, eigen, gram_schmidt};
use mtrl_spec::{Embedding, Features};
use rayon::prelude::*;

use crate::error::Error;
use crate::fitter::state::Fitter;
use crate::learn::atoms::{dense_information, sparse_information};
use crate::rows::sample::{Chunk, Sample};

const POWER_STEPS: usize = 12;
const SPARE_DIRECTIONS: usize = 2;
/// Up to this many columns, forming the scores' sum of squares once is quicker than those steps.
const NARROW: usize = 64;
/// The tasks are summed in this many parts, whatever the number of threads.
const PARTS: usize = 4;
/// So many vectors are multiplied at once. Their sums stay in registers.
const SIDE_BY_SIDE: usize = 6;
/// Chance's eigenvalue varies most in small tables. It is the mean of as many draws of the signs as make
/// this many entries, up to a limit.
const DRAWN_ENTRIES: usize = 10_000;
const MOST_DRAWS: usize = 8;

/// A direction in which an atom might lie.
#[derive(Debug, Clone)]
pub struct Direction {
    /// The atom, as long as its eigenvalue suggests.
    pub atom: Vec<f64>,
    /// The variance of the whitened scores along it, which is one if the model lacks nothing.
    pub eigenvalue: f64,
    /// The largest eigenvalue that chance gives.
    pub chance: f64,
    /// By how much of itself that varies, in the units of the Tracy–Widom law.
    pub chance_spread: f64,
    /// How many score vectors there are.
    pub n_vectors: usize,
}

impl Fitter<'_> {
    /// Up to `count` directions among the dictionary's dense columns, and as many in each of its sparse blocks.
    pub fn atom_directions(
        &self,
        count: usize,
        random: &mut Random,
    ) -> Result<Vec<Direction>, Error> {
        let mut directions = self.dense_candidates(count, random)?;
        for embedding in &self.design.dictionary.embeddings {
            directions.extend(self.embedded_candidates(embedding, count, random)?);
        }
        Ok(directions)
    }

    /// An atom that has these `values` at its `entries`, and is otherwise zero.
    fn atom_with(
        &self,
        entries: impl Iterator<Item = usize>,
        values: impl Iterator<Item = f64>,
    ) -> Vec<f64> {
        let mut atom = vec![0.0; self.design.dictionary.factor.atoms.n_columns()];
        entries.zip(values).for_each(|(entry, value)| atom[entry] = value);
        atom
    }

    /// The slope of row `i`'s log density in score `k`, which is an entry of V⁻¹r.
    fn slope(&self, k: usize, i: usize) -> f64 {
        self.sites[k][i].slope(self.posteriors[k].cavities[i])
    }

    /// The task and the score of each score vector.
    fn score_vectors(&self) -> impl Iterator<Item = (usize, usize)> {
        let with_rows =
            (0..self.sample.n_tasks()).filter(|t| !self.sample.tasks.range(*t).is_empty());
        with_rows.flat_map(|t| (0..self.sites.len()).map(move |k| (t, k)))
    }

    fn dense_candidates(&self, count: usize, random: &mut Random) -> Result<Vec<Direction>, Error> {
        let (sample, design, columns) =
            (&self.sample, &self.design, &self.design.dictionary.columns);
        let spectrum =
            eigen(&dense_information(design, &self.posteriors, &vec![1.0; columns.len()]))?;
        let least = 1e-6 * spectrum.values.first().copied().unwrap_or(0.0).max(1e-290);
        let whitener = spectrum.map(|value| value.max(0.0).sqrt() / (value.max(0.0) + least));
        let parts = sample.map(|chunk: &Chunk| {
            let (mut features, mut raw, mut sum) = (Features::new(design), Vec::new(), Vec::new());
            for batch in &chunk.batches {
                sample.poll()?;
                features.load_tasks(design, sample.task_rows(batch));
                for (_, rows) in sample.tasks_in(batch) {
                    for k in 0..self.sites.len() {
                        sum.clear();
                        sum.resize(features.dense.n_columns(), 0.0);
                        for i in rows.clone() {
                            axpy(
                                self.slope(k, batch.rows.start + i),
                                features.dense.row(i),
                                &mut sum,
                            );
                        }
                        raw.extend(columns.iter().map(|j| sum[*j]));
                    }
                }
            }
            Ok(Matrix::new(raw.len() / columns.len().max(1), columns.len(), raw)?
                .times(whitener.view()))
        })?;
        let mut scores = Scores::new(columns.len());
        for (row, name) in
            parts.iter().flat_map(|part| part.rows().iter()).zip(self.score_vectors())
        {
            scores.push(name, row.iter().copied().enumerate());
        }
        drop(parts);
        let mut candidates = scores.candidates(sample, count, random)?;
        for candidate in &mut candidates {
            let mut values = vec![0.0; columns.len()];
            whitener.rows().accumulate(&candidate.atom, &mut values);
            candidate.atom =
                self.atom_with(design.dictionary.entries.iter().copied(), values.into_iter());
        }
        Ok(candidates)
    }

    fn embedded_candidates(
        &self,
        embedding: &Embedding,
        count: usize,
        random: &mut Random,
    ) -> Result<Vec<Direction>, Error> {
        let block = &self.index.blocks[embedding.block];
        let information = sparse_information(&self.design, &self.posteriors, embedding.block);
        // A rare level's score is mostly noise, so it counts for less than whitening would make it.
        let typical = information.iter().sum::<f64>() / information.len() as f64;
        let whitener: Vec<f64> = information
            .iter()
            .map(|own| (own + 0.2 * typical).max(1e-290).sqrt().recip())
            .collect();
        let (mut scores, mut sums) = (Scores::new(whitener.len()), vec![0.0; whitener.len()]);
        for (t, k) in self.score_vectors() {
            let rows = self.sample.tasks.range(t);
            if let Some(cells) = &block.cells {
                scores.push(
                    (t, k),
                    cells.of_task(rows.clone()).map(|cell| {
                        let slopes =
                            cell.rows.iter().map(|i| self.slope(k, rows.start + *i as usize));
                        (cell.level, whitener[cell.level] * slopes.sum::<f64>())
                    }),
                );
                continue;
            }
            sums.fill(0.0);
            for (i, row) in rows.clone().zip(self.sample.inputs(rows.clone()).iter()) {
                let slope = self.slope(k, i);
                block.block.entries(row, |j, value| sums[j] += whitener[j] * slope * value);
            }
            scores.push((t, k), sums.iter().copied().enumerate());
        }
        let mut candidates = scores.candidates(&self.sample, count, random)?;
        for candidate in &mut candidates {
            let values = candidate.atom.iter().zip(&whitener).map(|(entry, factor)| entry * factor);
            candidate.atom = self.atom_with(embedding.entries.clone(), values);
        }
        Ok(candidates)
    }
}

/// The whitened score vectors, as a sparse matrix with a row for each task.
struct Scores {
    width: usize,
    ends: Vec<usize>,
    entries: Vec<(u32, f32)>,
    /// Each row's task and score.
    names: Vec<(usize, usize)>,
}

impl Scores {
    fn new(width: usize) -> Self {
        Self { width, ends: vec![0], entries: Vec::new(), names: Vec::new() }
    }

    fn push(&mut self, name: (usize, usize), row: impl Iterator<Item = (usize, f64)>) {
        self.names.push(name);
        self.entries.extend(row.map(|(j, value)| (j as u32, value.clamp(-1e15, 1e15) as f32)));
        self.ends.push(self.entries.len());
    }

    /// Candidates in whitened coordinates, each as long as its eigenvalue suggests.
    fn candidates(
        mut self,
        sample: &Sample<'_>,
        count: usize,
        random: &mut Random,
    ) -> Result<Vec<Direction>, Error> {
        let found = self.leading(sample, count, random)?;
        let draws =
            (DRAWN_ENTRIES / sample.team().count(self.entries.len()).max(1)).clamp(1, MOST_DRAWS);
        let chances = (0..draws).map(|_| self.draw_chance(sample, random));
        let chance = chances.sum::<Result<f64, Error>>()? / draws as f64;
        let n_vectors = sample.team().count(self.names.len());
        let (rows, columns) = ((n_vectors as f64).sqrt(), (self.width as f64).sqrt());
        let unit = (1.0 / rows + 1.0 / columns).cbrt() / (rows + columns);
        let chance_spread = unit * (1.0 + 1.0 / draws as f64).sqrt();
        let candidate = |(eigenvalue, mut atom): (f64, Vec<f64>)| {
            mtrl_linalg::scale(rows * (eigenvalue - 1.0).max(0.1).sqrt(), &mut atom);
            Direction { atom, eigenvalue, chance, chance_spread, n_vectors }
        };
        Ok(found.into_iter().map(candidate).collect())
    }

    /// Gives every entry a random sign, and returns the largest eigenvalue.
    fn draw_chance(&mut self, sample: &Sample<'_>, random: &mut Random) -> Result<f64, Error> {
        let seed = random.seed();
        for (ends, (t, k)) in self.ends.windows(2).zip(&self.names) {
            for (place, signs) in self.entries[ends[0]..ends[1]].chunks_mut(64).enumerate() {
                let bits =
                    Random::bits(seed, &[sample.tasks.number(*t), *k, place].map(|own| own as u64));
                (0..).zip(signs).for_each(|(bit, entry)| {
                    entry.1 *= if bits >> bit & 1 == 1 { -1.0 } else { 1.0 }
                });
            }
        }
        Ok(self.leading(sample, 1, random)?.first().map_or(1.0, |own| own.0.max(1.0)))
    }

    /// The `count` largest eigenvalues of the scores' sum of squares, with their vectors, by
    /// subspace iteration.
    fn leading(
        &self,
        sample: &Sample<'_>,
        count: usize,
        random: &mut Random,
    ) -> Result<Vec<(f64, Vec<f64>)>, Error> {
        let size = (count + SPARE_DIRECTIONS).min(self.width);
        let mut product = Matrix::from_fn(size, self.width, |_, _| random.normal());
        let mut basis = Matrix::default();
        let squares = (self.width <= NARROW)
            .then(|| self.squares_times(sample, &Matrix::identity(self.width)));
        for _ in 0..if size == self.width { 1 } else { POWER_STEPS } {
            sample.poll()?;
            basis = gram_schmidt(product.rows());
            product = match &squares {
                Some(squares) => basis.times(squares.view()),
                None => self.squares_times(sample, &basis),
            };
        }
        let within = eigen(&basis.times(product.t()))?;
        let vectors = within.vectors.times(basis.view());
        Ok(within
            .values
            .iter()
            .zip(vectors.rows().iter())
            .take(count)
            .map(|(a, b)| (*a, b.to_vec()))
            .collect())
    }

    /// The scores' sum of squares times each row of `vectors`.
    fn squares_times(&self, sample: &Sample<'_>, vectors: &Matrix) -> Matrix {
        let mut product = Matrix::zeros(vectors.n_rows(), self.width);
        for first in (0..vectors.n_rows()).step_by(SIDE_BY_SIDE) {
            let chosen = first..vectors.n_rows().min(first + SIDE_BY_SIDE);
            let mut columns = vec![[0.0; SIDE_BY_SIDE]; self.width];
            for k in chosen.clone() {
                columns.iter_mut().zip(vectors.row(k)).for_each(|(own, x)| own[k - first] = *x);
            }
            let parts = (0..PARTS).into_par_iter().map(|k| self.part_times(k, &columns));
            for part in parts.collect::<Vec<_>>() {
                for k in chosen.clone() {
                    product
                        .row_mut(k)
                        .iter_mut()
                        .zip(&part)
                        .for_each(|(sum, own)| *sum += own[k - first]);
                }
            }
        }
        sample.team().add_up(product.values_mut());
        product
    }

    /// The sum of squares of one `part` of the tasks, times a few `columns`.
    fn part_times(&self, part: usize, columns: &[[f64; SIDE_BY_SIDE]]) -> Vec<[f64; SIDE_BY_SIDE]> {
        let add = |sum: &mut [f64; SIDE_BY_SIDE], factor: f32, row: &[f64; SIDE_BY_SIDE]| {
            *sum = std::array::from_fn(|k| sum[k] + f64::from(factor) * row[k]);
        };
        let mut product = vec![[0.0; SIDE_BY_SIDE]; self.width];
        for ends in self.ends.windows(2).skip(part).step_by(PARTS) {
            let (entries, mut along) = (&self.entries[ends[0]..ends[1]], [0.0; SIDE_BY_SIDE]);
            entries.iter().for_each(|(j, x)| add(&mut along, *x, &columns[*j as usize]));
            entries.iter().for_each(|(j, x)| add(&mut product[*j as usize], *x, &along));
        }
        product
    }
}
