//! Seeded random numbers in independent, named streams.

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

/// One ChaCha stream. Work that draws from its own stream gives the same numbers on any thread
/// and in any order.
#[derive(Debug, Clone)]
pub struct Random(ChaCha8Rng);

impl Random {
    /// The stream of `seed` that `path` names, such as `[trial, task]`.
    pub fn new(seed: u64, path: &[u64]) -> Self {
        let mut generator = ChaCha8Rng::seed_from_u64(seed);
        generator.set_stream(path.iter().fold(0, |stream, part| mix(mix(stream) ^ part)));
        Self(generator)
    }

    /// Sixty-four random bits that `seed` and `path` name. They cost far less than a stream.
    pub fn bits(seed: u64, path: &[u64]) -> u64 {
        mix(path.iter().fold(seed, |bits, part| mix(bits) ^ part))
    }

    /// A standard normal number.
    #[inline]
    pub fn normal(&mut self) -> f64 {
        self.0.sample(StandardNormal)
    }

    /// A uniform number in [0, 1).
    pub fn uniform(&mut self) -> f64 {
        self.0.random()
    }

    /// A uniform integer below `limit`; zero if `limit` is.
    pub fn below(&mut self, limit: usize) -> usize {
        self.0.random_range(0..limit.max(1) as u64) as usize
    }

    /// A seed for other work.
    pub fn seed(&mut self) -> u64 {
        self.0.random()
    }

    /// Fills `point` uniformly on the sphere of `radius`.
    pub fn sphere(&mut self, radius: f64, point: &mut [f64]) {
        point.iter_mut().for_each(|x| *x = self.normal());
        crate::scale(radius / crate::norm(point).max(f64::MIN_POSITIVE), point);
    }

    /// Puts `items` in a uniformly random order.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        items.shuffle(&mut self.0);
    }
}

/// One step of SplitMix64.
fn mix(value: u64) -> u64 {
    let z = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}
