//! A cell's trials, summarised.

use serde::{Deserialize, Serialize};

use super::Protocol;
use super::column::{Outcome, mean};

/// The result of a [`Sweep`](crate::Sweep) at one T and n.
///
/// Errors are means over tasks and trials of the disagreement with the noiseless half-space. A
/// field ending in `_sd` is the standard deviation of one trial, and needs two trials.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Cell {
    /// The atoms that the tasks share.
    pub true_rank: usize,
    /// The model's atoms.
    pub rank: usize,
    /// The noise added to each score.
    pub noise: f64,
    /// T.
    pub tasks: usize,
    /// n.
    pub samples: usize,
    /// The trials behind each mean.
    pub trials: usize,
    /// The error of learning each of the T tasks alone.
    pub itl_error: f64,
    /// The error of the learned dictionary on its own T tasks.
    pub mtl_error: f64,
    /// The error of the frozen dictionary on 50 new tasks.
    pub ltl_error: f64,
    /// The paper's equation (12) on the learned atoms as they are. It has no meaning when the
    /// ranks differ, and can then exceed 1.
    pub similarity: f64,
    /// The share of training rows that the dictionary mislabels.
    pub train_error: f64,
    /// The spread of `itl_error`.
    pub itl_sd: Option<f64>,
    /// The spread of `mtl_error`.
    pub mtl_sd: Option<f64>,
    /// The spread of `ltl_error`.
    pub ltl_sd: Option<f64>,
    /// The spread of `similarity`.
    pub similarity_sd: Option<f64>,
    /// Equation (12) after orthonormalising the learned atoms: from 0 to 1 at any ranks.
    pub span_similarity: f64,
    /// The error on the T tasks of heads fitted on the true dictionary.
    pub oracle_error: f64,
    /// The spread of `oracle_error`.
    pub oracle_sd: Option<f64>,
    /// The error of learning each of the 50 new tasks alone.
    pub itl_new_error: f64,
    /// The trials in which some fit stopped short of its tolerance. They count in the means.
    pub unconverged: usize,
}

impl Cell {
    pub(super) fn summarise(
        protocol: &Protocol,
        (tasks, samples): (usize, usize),
        trials: &[&Outcome],
    ) -> Self {
        let moments = |field: fn(&Outcome) -> f64| {
            let values: Vec<f64> = trials.iter().map(|outcome| field(outcome)).collect();
            let centre = mean(&values);
            let squares: f64 = values.iter().map(|value| (value - centre).powi(2)).sum();
            (centre, (values.len() > 1).then(|| (squares / (values.len() - 1) as f64).sqrt()))
        };
        let (itl_error, itl_sd) = moments(|outcome| outcome.itl);
        let (mtl_error, mtl_sd) = moments(|outcome| outcome.mtl);
        let (ltl_error, ltl_sd) = moments(|outcome| outcome.ltl);
        let (oracle_error, oracle_sd) = moments(|outcome| outcome.oracle);
        let (similarity, similarity_sd) = moments(|outcome| outcome.similarity);
        Self {
            true_rank: protocol.true_rank,
            rank: protocol.rank,
            noise: protocol.noise,
            tasks,
            samples,
            trials: trials.len(),
            itl_error,
            mtl_error,
            ltl_error,
            similarity,
            train_error: moments(|outcome| outcome.train).0,
            itl_sd,
            mtl_sd,
            ltl_sd,
            similarity_sd,
            span_similarity: moments(|outcome| outcome.span_similarity).0,
            oracle_error,
            oracle_sd,
            itl_new_error: moments(|outcome| outcome.itl_new).0,
            unconverged: trials.iter().filter(|outcome| !outcome.converged).count(),
        }
    }

    /// `cells` as CSV under a header of the fields' names, with measurements to five decimals.
    pub fn to_csv(cells: &[Self]) -> String {
        let mut text = String::from(
            "true_rank,rank,noise,tasks,samples,trials,itl_error,mtl_error,ltl_error,similarity,\
             train_error,itl_sd,mtl_sd,ltl_sd,similarity_sd,span_similarity,oracle_error,\
             oracle_sd,itl_new_error,unconverged\n",
        );
        for cell in cells {
            let Self { true_rank, rank, noise, tasks, samples, trials, unconverged, .. } = cell;
            let measured = [
                Some(cell.itl_error),
                Some(cell.mtl_error),
                Some(cell.ltl_error),
                Some(cell.similarity),
                Some(cell.train_error),
                cell.itl_sd,
                cell.mtl_sd,
                cell.ltl_sd,
                cell.similarity_sd,
                Some(cell.span_similarity),
                Some(cell.oracle_error),
                cell.oracle_sd,
                Some(cell.itl_new_error),
            ];
            let measured =
                measured.map(|v| v.map_or(String::new(), |v| format!("{v:.5}"))).join(",");
            text += &format!("{true_rank},{rank},{noise},{tasks},{samples},{trials},");
            text += &format!("{measured},{unconverged}\n");
        }
        text
    }
}
