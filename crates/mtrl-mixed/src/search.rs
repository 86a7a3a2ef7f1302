//! Proposes new atoms: the directions in which the tasks' residuals vary more than chance allows.
//!
//! Each task has a score vector ΦᵀV⁻¹r. Whitened, these would be uncorrelated if the model lacked no
//! atom, so the leading eigenvectors of their covariance are the candidates. Giving every entry a
//! random sign shows how large an eigenvalue chance gives (Hong, Sheng and Dobriban, 2020).

use mtrl_linalg::{Matrix, Random, axpy, eigen, gram_schmidt};
use rayon::prelude::*;

use crate::Error;
use crate::atoms::{dense_information, indexed_information};
use crate::features::Features;
use crate::index::Index;
use crate::likelihood::Site;
use crate::posterior::Posterior;
use crate::prior::{Dictionary, Prior};
use crate::sample::{Chunk, Sample};

const POWER_STEPS: usize = 12;
const SPARE_DIRECTIONS: usize = 2;
/// Up to this many columns, forming the scores' sum of squares once is quicker than those steps.
const NARROW: usize = 64;
/// The tasks are summed in this many parts, whatever the number of threads.
const PARTS: usize = 4;
/// Chance's eigenvalue varies most in small tables. It is the mean of as many draws of the signs as make
/// this many entries, up to a limit.
const DRAWN_ENTRIES: usize = 10_000;
const MOST_DRAWS: usize = 8;
/// An eigenvalue must exceed chance's, if that were known, by this many of the Tracy–Widom law's units.
const MARGIN: f64 = std::f64::consts::SQRT_2;
/// And by this share, since a direction that is barely visible is also barely known.
const LEAST_MARGIN: f64 = 0.05;
/// It must also promise this much log likelihood a row, so that a huge table gets no atoms that do not matter.
const LEAST_GAIN: f64 = 1e-4;

/// A direction in which an atom might lie.
pub(crate) struct Candidate {
    /// The embedding that it lies in, or none for the dense columns.
    embedding: Option<usize>,
    entries: Vec<f64>,
    /// Its eigenvalue over the least that is clearly more than chance.
    pub strength: f64,
}

/// The state that a search starts from.
pub(crate) struct Search<'a> {
    pub sample: &'a Sample<'a>,
    pub prior: &'a Prior,
    pub index: &'a Index,
    pub sites: &'a [Vec<Site>],
    pub posteriors: &'a [Posterior],
}

impl Search<'_> {
    /// Up to `count` candidates, the strongest first.
    pub fn candidates(&self, count: usize, random: &mut Random) -> Result<Vec<Candidate>, Error> {
        let mut candidates = self.dense_candidates(count, random)?;
        for embedding in 0..self.prior.dictionary.embeddings.len() {
            candidates.extend(self.embedded_candidates(embedding, count, random)?);
        }
        candidates.sort_by(|a, b| b.strength.total_cmp(&a.strength));
        candidates.truncate(count);
        Ok(candidates)
    }

    /// The slope of row `i`'s log density in score `k`, which is an entry of V⁻¹r.
    fn slope(&self, k: usize, i: usize) -> f64 {
        self.sites[k][i].slope(self.posteriors[k].cavities[i])
    }

    fn dense_candidates(&self, count: usize, random: &mut Random) -> Result<Vec<Candidate>, Error> {
        let (sample, prior, columns) = (self.sample, self.prior, &self.prior.dictionary.columns);
        let spectrum =
            eigen(&dense_information(prior, self.posteriors, &vec![1.0; columns.len()]))?;
        let least = 1e-6 * spectrum.values.first().copied().unwrap_or(0.0).max(1e-290);
        let whitener = spectrum.map(|value| value.max(0.0).sqrt() / (value.max(0.0) + least));
        let parts = sample.map(|chunk: &Chunk| {
            let (mut features, mut raw, mut sum) = (Features::new(prior), Vec::new(), Vec::new());
            for batch in &chunk.batches {
                sample.poll()?;
                features.load_batch(prior, sample, batch);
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
        parts
            .iter()
            .flat_map(|part| part.rows().iter())
            .for_each(|row| scores.push(row.iter().copied().enumerate()));
        drop(parts);
        let mut candidates = scores.candidates(sample, count, random)?;
        for candidate in &mut candidates {
            let whitened = std::mem::replace(&mut candidate.entries, vec![0.0; columns.len()]);
            whitener.rows().accumulate(&whitened, &mut candidate.entries);
        }
        Ok(candidates)
    }

    fn embedded_candidates(
        &self,
        embedding: usize,
        count: usize,
        random: &mut Random,
    ) -> Result<Vec<Candidate>, Error> {
        let term = self.prior.dictionary.embeddings[embedding].term;
        let block = &self.index.blocks[term];
        let information = indexed_information(self.index, self.posteriors, term);
        // A rare level's score is mostly noise, so it counts for less than whitening would make it.
        let typical = information.iter().sum::<f64>() / information.len() as f64;
        let whitener: Vec<f64> = information
            .iter()
            .map(|own| (own + 0.2 * typical).max(1e-290).sqrt().recip())
            .collect();
        let (mut scores, mut sums) = (Scores::new(whitener.len()), vec![0.0; whitener.len()]);
        for t in 0..self.sample.n_tasks() {
            let rows = self.sample.tasks.range(t);
            for k in (0..self.sites.len()).filter(|_| !rows.is_empty()) {
                if let Some(cells) = &block.cells {
                    scores.push(cells.of_task(rows.clone()).map(|cell| {
                        let slopes =
                            cell.rows.iter().map(|i| self.slope(k, rows.start + *i as usize));
                        (cell.level, whitener[cell.level] * slopes.sum::<f64>())
                    }));
                    continue;
                }
                sums.fill(0.0);
                for (i, row) in rows.clone().zip(self.sample.inputs(rows.clone()).iter()) {
                    let slope = self.slope(k, i);
                    block.block.entries(row, |j, value| sums[j] += whitener[j] * slope * value);
                }
                scores.push(sums.iter().copied().enumerate());
            }
        }
        let mut candidates = scores.candidates(self.sample, count, random)?;
        for candidate in &mut candidates {
            candidate.embedding = Some(embedding);
            candidate
                .entries
                .iter_mut()
                .zip(&whitener)
                .for_each(|(entry, factor)| *entry *= factor);
        }
        Ok(candidates)
    }
}

impl Dictionary {
    /// Appends an atom for each of `candidates`, and then atoms of zeros until there are `count` new ones.
    pub fn grow(&mut self, candidates: &[Candidate], count: usize) {
        let rank = self.rank();
        self.mix(&Matrix::from_fn(rank + count, rank, |k, old| f64::from(k == old)));
        for (k, candidate) in (rank..).zip(candidates) {
            for (j, entry) in candidate.entries.iter().enumerate() {
                match candidate.embedding {
                    Some(embedding) => self.embeddings[embedding].entries[(j, k)] = *entry,
                    None => self.atoms[(k, j)] = *entry,
                }
            }
        }
    }
}

/// The whitened score vectors, as a sparse matrix with a row for each task.
struct Scores {
    width: usize,
    ends: Vec<usize>,
    entries: Vec<(u32, f32)>,
}

impl Scores {
    fn new(width: usize) -> Self {
        Self { width, ends: vec![0], entries: Vec::new() }
    }

    fn push(&mut self, row: impl Iterator<Item = (usize, f64)>) {
        self.entries.extend(row.map(|(j, value)| (j as u32, value.clamp(-1e15, 1e15) as f32)));
        self.ends.push(self.entries.len());
    }

    /// Candidates in whitened coordinates, each as long as its eigenvalue suggests.
    fn candidates(
        mut self,
        sample: &Sample<'_>,
        count: usize,
        random: &mut Random,
    ) -> Result<Vec<Candidate>, Error> {
        let found = self.leading(sample, count, random)?;
        let draws = (DRAWN_ENTRIES / self.entries.len().max(1)).clamp(1, MOST_DRAWS);
        let chances = (0..draws).map(|_| self.draw_chance(sample, random));
        let chance = chances.sum::<Result<f64, Error>>()? / draws as f64;
        let n_tasks = (self.ends.len() - 1) as f64;
        let (rows, columns) = (n_tasks.sqrt(), (self.width as f64).sqrt());
        let unit = (1.0 / rows + 1.0 / columns).cbrt() / (rows + columns);
        // An eigenvalue of 1 + e promises about e²/4 of log likelihood a task.
        let material = 1.0 + (4.0 * LEAST_GAIN * sample.n_rows() as f64 / n_tasks).sqrt();
        let margin = MARGIN * unit * (1.0 + 1.0 / draws as f64).sqrt();
        let threshold = (chance * (1.0 + margin.max(LEAST_MARGIN))).max(material);
        let candidate = |(value, mut entries): (f64, Vec<f64>)| {
            mtrl_linalg::scale((n_tasks * (value - 1.0).max(0.1)).sqrt(), &mut entries);
            Candidate { embedding: None, entries, strength: value / threshold }
        };
        Ok(found.into_iter().map(candidate).collect())
    }

    /// Gives every entry a random sign, and returns the largest eigenvalue.
    fn draw_chance(&mut self, sample: &Sample<'_>, random: &mut Random) -> Result<f64, Error> {
        for signs in self.entries.chunks_mut(64) {
            let bits = random.seed();
            (0..)
                .zip(signs)
                .for_each(|(bit, entry)| entry.1 *= if bits >> bit & 1 == 1 { -1.0 } else { 1.0 });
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
        let squares =
            (self.width <= NARROW).then(|| self.squares_times(&Matrix::identity(self.width)));
        for _ in 0..if size == self.width { 1 } else { POWER_STEPS } {
            sample.poll()?;
            basis = gram_schmidt(product.rows());
            product = match &squares {
                Some(squares) => basis.times(squares.view()),
                None => self.squares_times(&basis),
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
    fn squares_times(&self, vectors: &Matrix) -> Matrix {
        let columns = vectors.t().to_matrix();
        let part = |k: usize| {
            let (mut product, mut along) =
                (Matrix::zeros(self.width, vectors.n_rows()), vec![0.0; vectors.n_rows()]);
            for ends in self.ends.windows(2).skip(k).step_by(PARTS) {
                let entries = &self.entries[ends[0]..ends[1]];
                let row = || entries.iter().map(|(j, x)| (*j as usize, f64::from(*x)));
                along.fill(0.0);
                row().for_each(|(j, x)| axpy(x, columns.row(j), &mut along));
                row().for_each(|(j, x)| axpy(x, &along, product.row_mut(j)));
            }
            product
        };
        let mut product = Matrix::zeros(self.width, vectors.n_rows());
        for part in (0..PARTS).into_par_iter().map(part).collect::<Vec<_>>() {
            axpy(1.0, part.values(), product.values_mut());
        }
        product.t().to_matrix()
    }
}
