//! Henderson's equations for weighted rows, and what their inverse says about the variances.
//!
//! With random columns Z, weights W and effects of covariance Σ, the rows have the covariance
//! V = W⁻¹ + ZΣZᵀ. For a column s, the *effects* are b = ΣZᵀV⁻¹s, and their *pulls* are ρ = ZᵀV⁻¹s = Σ⁻¹b.
//!
//! A shard integrates out its own levels of the first grouping. What that leaves of the other groupings is
//! one Schur complement, which is the sum of the shards' parts.

pub(crate) mod equations;
pub(crate) mod evidence;
pub(crate) mod shard;
pub(crate) mod small;
