//! Learns each form of prior from its start.

use mtrl_linalg::{Matrix, Random, dot};

use crate::error::{Error, Observer};
use crate::factor::Factor;
use crate::learn::{Learned, refine};
use crate::posterior::mix;
use crate::prior::Prior;

/// A search starts from this many centres, if it has ten tasks for each. It is easier to drop one than to find one.
const FIRST_CENTRES: usize = 14;
/// The rounds of a first fit, and of one that starts near its end.
const ROUNDS: usize = 10;
const FEW_ROUNDS: usize = 3;

fn width(factors: &[Factor]) -> usize {
    factors.first().map_or(0, Factor::width)
}

/// The best normal prior. The others must beat this one, which has the same freedom in its variances and its noise.
pub fn normal(
    factors: &[Factor],
    is_normal: bool,
    observer: Observer<'_>,
) -> Result<Learned, Error> {
    refine(
        factors,
        Prior::around(Matrix::zeros(1, width(factors)), 1.0),
        FEW_ROUNDS,
        is_normal,
        observer,
    )
}

/// Student's prior.
pub fn student(
    factors: &[Factor],
    is_normal: bool,
    observer: Observer<'_>,
) -> Result<Learned, Error> {
    const FREEDOM: f64 = 2.0;
    let start = Prior {
        components: Prior::scales(FREEDOM),
        freedom: Some(FREEDOM),
        ..Prior::around(Matrix::zeros(1, width(factors)), 0.4)
    };
    let rough = refine(factors, start, FEW_ROUNDS, is_normal, observer)?;
    if rough.prior.freedom > Some(4.0) {
        Ok(rough)
    } else {
        refine(factors, rough.prior, 2 * ROUNDS, is_normal, observer)
    }
}

/// A mixture with this `count` of centres, or with as many as have the best evidence. The largest cluster comes first.
pub fn mixture(
    factors: &[Factor],
    count: Option<usize>,
    is_normal: bool,
    observer: Observer<'_>,
) -> Result<Learned, Error> {
    let least = count.unwrap_or(1);
    let most = (factors.len() / 10).min(FIRST_CENTRES.max(2 * least)).max(least.max(2));
    let descend = |start: Prior| {
        let mut found = refine(factors, start, ROUNDS, is_normal, observer)?;
        let mut best = found.clone();
        while found.prior.components.len() > least {
            found = refine(factors, without_least_needed(&found), FEW_ROUNDS, is_normal, observer)?;
            if count.is_some() || found.evidence > best.evidence {
                best = found.clone();
            }
        }
        Ok::<_, Error>(best)
    };
    let mut best = descend(Prior::around(far_apart(factors, most), 0.5))?;
    // Two clusters may have been left with one centre between them.
    if (2..most).contains(&best.prior.components.len()) {
        best = std::cmp::max_by(descend(halved(&best.prior))?, best, |a, b| {
            a.evidence.total_cmp(&b.evidence)
        });
    }
    let mut order = Vec::from_iter(0..best.prior.components.len());
    order.sort_by(|a, b| {
        best.prior.components[*b].weight.total_cmp(&best.prior.components[*a].weight)
    });
    refine(
        factors,
        best.prior.select(&order),
        if order.len() > 1 { ROUNDS } else { 1 },
        is_normal,
        observer,
    )
}

/// The heads of some tasks, each drawn with the square of its distance from the earlier ones (Arthur and Vassilvitskii, 2007).
fn far_apart(factors: &[Factor], count: usize) -> Matrix {
    let (origin, random) = (vec![0.0; width(factors)], &mut Random::new(0, &[]));
    let heads = Vec::from_iter(factors.iter().map(|factor| factor.mean(&origin, 1.0)));
    let (mut distances, mut centres) = (
        Vec::from_iter(heads.iter().map(|head| dot(head, head))),
        Matrix::zeros(count, origin.len()),
    );
    for k in 0..count {
        let mut left = random.uniform() * distances.iter().sum::<f64>();
        let drawn = distances.iter().position(|distance| {
            left -= distance;
            left <= 0.0
        });
        let centre = drawn.map_or(&origin, |t| &heads[t]);
        for (distance, head) in distances.iter_mut().zip(&heads) {
            *distance = distance.min(head.iter().zip(centre).map(|(a, b)| (a - b).powi(2)).sum());
        }
        centres.row_mut(k).copy_from_slice(centre);
    }
    centres
}

/// A mixture with two centres a little apart for each of the `prior`'s.
fn halved(prior: &Prior) -> Prior {
    let (mut doubled, random) = (
        prior.select(&Vec::from_iter((0..prior.components.len()).flat_map(|k| [k, k]))),
        &mut Random::new(1, &[]),
    );
    for (k, j) in
        (0..prior.components.len()).flat_map(|k| (0..prior.variances.len()).map(move |j| (k, j)))
    {
        let step = 0.5 * prior.variances[j].sqrt() * random.normal();
        doubled.centres[(2 * k, j)] += step;
        doubled.centres[(2 * k + 1, j)] -= step;
    }
    doubled
}

/// A mixture without the centre whose tasks the others explain best.
fn without_least_needed(Learned { prior, log_densities, .. }: &Learned) -> Prior {
    let others =
        |dropped: usize| Vec::from_iter((0..prior.components.len()).filter(|k| *k != dropped));
    let fit = |dropped: usize| {
        let (kept, rest) = (others(dropped), 1.0 - prior.components[dropped].weight);
        log_densities
            .iter()
            .map(|task| mix(kept.iter().map(|k| (&prior.components[*k], &task[*k]))) - rest.ln())
            .sum::<f64>()
    };
    let fits = (0..prior.components.len()).map(|k| (fit(k), k));
    prior.select(&others(fits.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |own| own.1)))
}
