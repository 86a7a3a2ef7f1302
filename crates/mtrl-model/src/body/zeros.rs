//! The model of a target's extra zeros, which stands beside a model's body.

use mtrl_stated::Study;
use mtrl_zeros::Pair;

use super::engines::Body;
use super::questions::Findings;

/// The fields are as a [`Model`](crate::Model)'s own.
#[derive(Debug, Clone)]
pub(crate) struct ZerosPart {
    pub model: mtrl_mixed::Model,
    pub findings: Findings,
    pub study: Option<Study>,
}

impl ZerosPart {
    /// It and the model of sizes in `body`.
    pub fn beside<'a>(&'a self, body: &'a Body) -> Option<Pair<'a>> {
        Some(Pair { sizes: body.mixed()?, zeros: &self.model })
    }
}
