//! Classes with no order. Each has a score, and their probabilities are the scores' softmax.
//!
//! The scores' posteriors are kept independent, and means over them are put together from pairs of
//! classes. If class y beats class k with the mean probability Zₖ, it beats them all with about
//! 1 / (1 + Σ (1/Zₖ − 1)). That is exact for two classes, for scores that are known, and for scores
//! that are all alike.

use mtrl_data::Team;
use serde::{Deserialize, Serialize};

use crate::distribution::{Distribution, Observation, Origin, Support};
use crate::link::{mean_logistic, softplus, surprise};
use crate::normal::Normal;
use crate::quadrature::Quadrature;
use crate::site::Site;

/// Classes with no order, numbered from zero.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Multiclass {
    /// Each class's share of the training rows.
    pub shares: Vec<f64>,
}

impl Multiclass {
    /// The most classes.
    pub const MOST: usize = 100;
}

/// The amount by which one score exceeds another.
fn lead(own: Normal, other: Normal) -> Normal {
    Normal { mean: own.mean - other.mean, variance: own.variance + other.variance }
}

/// ln Z for a row's class against one other, with its slope and its negated curvature in the lead.
#[derive(Debug, Clone, Copy, Default)]
struct Duel {
    log_chance: f64,
    slope: f64,
    curvature: f64,
}

impl Duel {
    fn new(lead: Normal, mut belief: Normal, quadrature: &mut Quadrature) -> Self {
        let log_chance = quadrature.tilt(lead, &mut belief, 1.0, |own| -softplus(-own)).min(0.0);
        // By Stein's lemma these follow from the tilted moments of the chance of losing.
        let (mut mean, mut square) = (0.0, 0.0);
        for point in &quadrature.points {
            let loss = -point.log_density.exp_m1();
            (mean, square) = (mean + point.share * loss, square + point.share * loss * loss);
        }
        Self { log_chance, slope: mean, curvature: (mean - 2.0 * square + mean * mean).max(0.0) }
    }
}

impl Distribution for Multiclass {
    fn support(&self) -> Support {
        Support::Classes
    }

    fn set_classes(&mut self, classes: usize) {
        let classes = classes.clamp(2, Self::MOST);
        self.shares = vec![1.0 / classes as f64; classes];
    }

    fn admits(&self, row: Observation) -> bool {
        row.target.fract() == 0.0 && (0.0..self.shares.len() as f64).contains(&row.target)
    }

    fn start(&mut self, rows: &mut dyn Iterator<Item = Observation>, team: &Team) -> Origin {
        self.shares.fill(0.0);
        rows.for_each(|row| self.shares[row.target as usize] += row.weight);
        team.add_up(&mut self.shares);
        self.shares.iter_mut().for_each(|own| *own += 0.5);
        mtrl_linalg::scale(self.shares.iter().sum::<f64>().recip(), &mut self.shares);
        Origin { centre: 0.0, unit: 1.0 }
    }

    /// The working response and weight of the class against the rest, at its share drawn a third of
    /// the way towards the row's own outcome.
    fn first_site(&self, row: Observation, _origin: Origin, k: usize) -> Site {
        let outcome = f64::from(row.target == k as f64);
        let probability = (outcome + 2.0 * self.shares[k]) / 3.0;
        let information = probability * (1.0 - probability);
        Site {
            target: probability.ln() + (outcome - probability) / information,
            precision: row.weight * information,
        }
    }

    /// One score says nothing without the others.
    fn log_density(&self, _score: f64, _row: Observation) -> f64 {
        0.0
    }

    fn scores(&self) -> usize {
        self.shares.len()
    }

    fn tilt(
        &self,
        row: Observation,
        cavities: &[Normal],
        beliefs: &mut [Normal],
        quadrature: &mut Quadrature,
    ) -> f64 {
        let class = row.target as usize;
        let duel = |k: usize| match k == class {
            true => Duel::default(),
            false => Duel::new(
                lead(cavities[class], cavities[k]),
                lead(beliefs[class], beliefs[k]),
                quadrature,
            ),
        };
        let duels: Vec<Duel> = (0..cavities.len()).map(duel).collect();
        let worst = duels.iter().fold(0.0f64, |least, own| least.min(own.log_chance));
        let odds = duels.iter().map(|own| (worst - own.log_chance).exp() - worst.exp());
        let log_chance = worst - (worst.exp() + odds.sum::<f64>()).ln();

        let (mut slopes, mut bends) = (0.0, 0.0);
        for (k, Duel { log_chance: own, slope, curvature }) in duels.into_iter().enumerate() {
            let share = (log_chance - own).exp();
            let (slope, bend) = (share * slope, share * (curvature + slope * slope));
            beliefs[k] = moved(cavities[k], -slope, bend - slope * slope, row.weight);
            (slopes, bends) = (slopes + slope, bends + bend);
        }
        beliefs[class] = moved(cavities[class], slopes, bends - slopes * slopes, row.weight);
        row.weight * log_chance
    }

    fn is_sound(&self) -> bool {
        (2..=Self::MOST).contains(&self.shares.len())
            && self.shares.iter().all(|own| *own > 0.0 && *own < 1.0)
    }

    fn expand_jointly(
        &self,
        scores: &[f64],
        row: Observation,
        slopes: &mut [f64],
        curvatures: &mut [f64],
    ) -> f64 {
        let (class, largest) =
            (row.target as usize, scores.iter().copied().fold(f64::MIN, f64::max));
        let mut probabilities = [0.0; Self::MOST];
        let probabilities = &mut probabilities[..scores.len()];
        probabilities
            .iter_mut()
            .zip(scores)
            .for_each(|(own, score)| *own = (score - largest).exp());
        let total: f64 = probabilities.iter().sum();
        mtrl_linalg::scale(total.recip(), probabilities);
        for (j, line) in curvatures.chunks_exact_mut(scores.len()).enumerate() {
            slopes[j] = row.weight * (f64::from(j == class) - probabilities[j]);
            for (k, curvature) in line.iter_mut().enumerate() {
                *curvature = row.weight * probabilities[j] * (f64::from(j == k) - probabilities[k]);
            }
        }
        row.weight * (scores[class] - largest - total.ln())
    }

    /// That of Gumbel's distribution, which each class has.
    fn latent_variance(&self, _score: f64) -> f64 {
        std::f64::consts::PI.powi(2) / 6.0
    }

    fn loss(&self, expectations: &[f64], row: Observation) -> f64 {
        surprise(expectations[row.target as usize])
    }

    fn expectations(&self, scores: &[Normal], _size: f64, out: &mut Vec<f64>) {
        out.resize(scores.len(), 1.0);
        for j in 0..scores.len() {
            for k in 0..j {
                // The smaller of the two chances is the one that keeps its digits.
                let (behind, ahead) = if scores[j].mean < scores[k].mean { (j, k) } else { (k, j) };
                let chance = mean_logistic(lead(scores[behind], scores[ahead])).max(1e-200);
                out[behind] += (1.0 - chance) / chance;
                out[ahead] += chance / (1.0 - chance);
            }
        }
        out.iter_mut().for_each(|own| *own = own.recip());
        mtrl_linalg::scale(out.iter().sum::<f64>().recip(), out);
    }

    fn classes(&self) -> Option<usize> {
        Some(self.shares.len())
    }
}

/// The belief that a row of this `weight` makes of `cavity`, given the `slope` and the negated
/// `curvature` of its log integral. The weight multiplies the row's site.
fn moved(cavity: Normal, slope: f64, curvature: f64, weight: f64) -> Normal {
    // No row can say more than one at even odds does.
    let left = (1.0 - curvature * cavity.variance).clamp(1.0 / (1.0 + 0.25 * cavity.variance), 1.0);
    let variance = cavity.variance / (1.0 + weight * (1.0 / left - 1.0));
    Normal { mean: cavity.mean + variance * weight * slope / left, variance }
}
