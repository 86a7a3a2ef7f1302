//! The map h from inputs to features that all tasks share.

use mtrl_linalg::{Matrix, Rows, axpy, dot};
use serde::{Deserialize, Serialize};

/// The function φ applied to each of a dictionary's features. All are 1-Lipschitz and zero at zero.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Activation {
    /// φ(z) = z.
    #[default]
    Identity,
    /// φ(z) = max(0, z).
    Relu,
    /// φ(z) = tanh z.
    Tanh,
}

impl Activation {
    pub(crate) fn apply(self, values: &mut [f64]) {
        match self {
            Self::Identity => {}
            Self::Relu => values.iter_mut().for_each(|z| *z = z.max(0.0)),
            Self::Tanh => values.iter_mut().for_each(|z| *z = 1.0 - 2.0 / ((2.0 * *z).exp() + 1.0)),
        }
    }

    /// The derivative, given the function's value.
    #[inline]
    pub(crate) fn slope(self, output: f64) -> f64 {
        match self {
            Self::Identity => 1.0,
            Self::Relu => f64::from(output > 0.0),
            Self::Tanh => 1.0 - output * output,
        }
    }
}

/// x ↦ φ(weights · x + biases).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Layer {
    pub weights: Matrix,
    pub biases: Vec<f64>,
    pub activation: Activation,
}

impl Layer {
    pub fn apply(&self, inputs: Rows<'_>, outputs: &mut Matrix) {
        outputs.set_product(inputs.view(&mut Vec::new()), self.weights.t());
        (0..outputs.n_rows()).for_each(|i| axpy(1.0, &self.biases, outputs.row_mut(i)));
        self.activation.apply(outputs.values_mut());
    }

    fn is_sound(&self, dim: usize) -> bool {
        let shaped = self.weights.n_columns() == dim && self.biases.len() == self.weights.n_rows();
        shaped && self.weights.is_finite() && self.biases.iter().all(|bias| bias.is_finite())
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Representation {
    Identity,
    /// φ(Dx), one atom a row.
    Dictionary {
        atoms: Matrix,
        activation: Activation,
    },
    /// Some of the inputs, each multiplied by its scale.
    Selection {
        features: Vec<usize>,
        scales: Vec<f64>,
    },
    /// A layer over the Gaussian kernel's values at the landmarks.
    Kernel {
        landmarks: Matrix,
        bandwidth: f64,
        layer: Layer,
    },
    Network {
        layers: Vec<Layer>,
    },
}

impl Representation {
    /// h of each row. `buffer` holds the result unless h is the identity.
    pub fn features<'a>(&self, inputs: Rows<'a>, buffer: &'a mut Matrix) -> Rows<'a> {
        match self {
            Self::Identity => return inputs,
            Self::Dictionary { atoms, activation } => {
                buffer.set_product(inputs.view(&mut Vec::new()), atoms.t());
                activation.apply(buffer.values_mut());
            }
            Self::Selection { features, scales } => {
                *buffer = Matrix::from_fn(inputs.len(), features.len(), |i, k| {
                    scales[k] * inputs.row(i)[features[k]]
                });
            }
            Self::Kernel { landmarks, bandwidth, layer } => {
                layer.apply(gaussian_kernel(inputs, landmarks, *bandwidth).rows(), buffer);
            }
            Self::Network { layers } => {
                *buffer = inputs.to_matrix();
                layers.iter().for_each(|layer| layer.apply(std::mem::take(buffer).rows(), buffer));
            }
        }
        buffer.rows()
    }

    /// The input weights that `code` stands for, if h is linear.
    pub fn weights(&self, code: &[f64], dim: usize) -> Option<Vec<f64>> {
        let mut weights = vec![0.0; dim];
        match self {
            Self::Identity => weights.copy_from_slice(code),
            Self::Dictionary { atoms, activation: Activation::Identity } => {
                atoms.rows().accumulate(code, &mut weights)
            }
            Self::Selection { features, scales } => {
                (0..code.len()).for_each(|k| weights[features[k]] += scales[k] * code[k])
            }
            _ => return None,
        }
        Some(weights)
    }

    /// The number of features on inputs of length `dim`.
    pub fn width(&self, dim: usize) -> usize {
        match self {
            Self::Identity => dim,
            Self::Dictionary { atoms, .. } => atoms.n_rows(),
            Self::Selection { features, .. } => features.len(),
            Self::Kernel { layer, .. } => layer.biases.len(),
            Self::Network { layers } => layers.last().map_or(dim, |layer| layer.biases.len()),
        }
    }

    /// Whether the parts fit inputs of length `dim` and each other, and are finite.
    pub fn is_sound(&self, dim: usize) -> bool {
        match self {
            Self::Identity => true,
            Self::Dictionary { atoms, .. } => atoms.n_columns() == dim && atoms.is_finite(),
            Self::Selection { features, scales } => {
                features.len() == scales.len()
                    && features.iter().all(|j| *j < dim)
                    && scales.iter().all(|s| s.is_finite())
            }
            Self::Kernel { landmarks, bandwidth, layer } => {
                let placed = landmarks.n_columns() == dim && landmarks.is_finite();
                placed && (1e-100..1e100).contains(bandwidth) && layer.is_sound(landmarks.n_rows())
            }
            Self::Network { layers } => layers
                .iter()
                .try_fold(dim, |dim, layer| layer.is_sound(dim).then_some(layer.biases.len()))
                .is_some(),
        }
    }
}

/// exp(−‖x − l‖² / (2 · bandwidth²)) for each input x and landmark l.
pub(crate) fn gaussian_kernel(inputs: Rows<'_>, landmarks: &Matrix, bandwidth: f64) -> Matrix {
    let mut kernel = inputs.view(&mut Vec::new()).times(landmarks.t());
    let squares: Vec<f64> = landmarks.rows().iter().map(|l| dot(l, l)).collect();
    let rate = -0.5 / (bandwidth * bandwidth);
    for (i, x) in inputs.iter().enumerate() {
        let own = dot(x, x);
        for (entry, square) in kernel.row_mut(i).iter_mut().zip(&squares) {
            *entry = (rate * (own + square - 2.0 * *entry).max(0.0)).exp();
        }
    }
    kernel
}
