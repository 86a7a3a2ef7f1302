//! Dense kernels for multitask learning: spectra, covariances, projections, seeded random
//! matrices and a fused score-and-gradient pass in SIMD.
//!
//! ```
//! use mtrl_linalg::{Random, haar_atoms, similarity, trace_norm};
//!
//! // Three orthonormal atoms in ten dimensions, one atom a row.
//! let atoms = haar_atoms(3, 10, &mut Random::new(0, &[]))?;
//! assert!((trace_norm(&atoms)? - 3.0).abs() < 1e-12);
//! assert!((similarity(&atoms, &atoms)? - 1.0).abs() < 1e-12);
//! # Ok::<(), mtrl_linalg::Error>(())
//! ```
//!
//! Everything is sequential, so results do not depend on a thread count. Functions that return
//! a `Result` check their arguments. Indexing and products require shapes that agree, as slice
//! indexing does.

mod accelerate;
mod atoms;
mod cholesky;
mod inverse;
mod lanes;
mod matrix;
mod pass;
mod precision;
mod product;
mod project;
mod random;
mod rows;
mod spectral;
mod symmetric;
mod vector;

pub use accelerate::Accelerator;
pub use atoms::{gram_schmidt, haar_atoms, row_basis, similarity, span_similarity};
pub use cholesky::{Cholesky, triangulate};
pub use faer;
pub use inverse::{inverse_root, invert_positive};
pub use matrix::{Matrix, View};
pub use precision::{Precision, Precisions, column_dots};
pub use project::{project_ball, project_l1_ball, project_orthonormal};
pub use random::Random;
pub use rows::Rows;
pub use spectral::{
    Eigen, Svd, eigen, eigenvalues, operator_norm, singular_values, svd, trace_norm,
};
pub use symmetric::{Pattern, System, SystemFactor};
pub use vector::{axpy, dot, norm, scale};

/// Why a kernel gave no answer.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The arguments' sizes do not fit together.
    #[error("{0}")]
    Shape(String),
    /// A matrix holds NaN or an infinity.
    #[error("a matrix holds a value that is not finite")]
    NotFinite,
    /// A matrix that must be positive definite is not.
    #[error("a matrix is not positive definite")]
    NotPositive,
    /// An iterative decomposition did not settle.
    #[error("a matrix decomposition did not converge")]
    NoConvergence,
}
