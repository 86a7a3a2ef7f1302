//! Adam (Kingma and Ba, 2015) on minibatches, with a step that falls to zero along a cosine.

use std::f64::consts::PI;

const FIRST_STEP: f64 = 0.01;
const MEAN_DECAY: f64 = 0.9;
const SQUARE_DECAY: f64 = 0.99;

/// Running moments of the gradient.
pub(crate) struct Adam {
    mean: Vec<f64>,
    square: Vec<f64>,
    done: usize,
    planned: usize,
}

impl Adam {
    pub fn new(size: usize, planned: usize) -> Self {
        Self { mean: vec![0.0; size], square: vec![0.0; size], done: 0, planned }
    }

    pub fn step(&mut self, point: &mut [f64], gradient: &[f64]) {
        self.done += 1;
        let done = self.done as f64;
        let unbias = (1.0 - SQUARE_DECAY.powf(done)).sqrt() / (1.0 - MEAN_DECAY.powf(done));
        let length =
            FIRST_STEP * unbias * 0.5 * (1.0 + (PI * done / (self.planned + 1) as f64).cos());
        for ((x, slope), (mean, square)) in
            point.iter_mut().zip(gradient).zip(self.mean.iter_mut().zip(&mut self.square))
        {
            // The tiny addends keep the weights of dead units from sinking into slow subnormals.
            *mean = MEAN_DECAY * *mean + (1.0 - MEAN_DECAY) * slope + 1e-100;
            *square = SQUARE_DECAY * *square + (1.0 - SQUARE_DECAY) * slope * slope + 1e-100;
            *x -= length * *mean / (square.sqrt() + 1e-9);
        }
    }
}
