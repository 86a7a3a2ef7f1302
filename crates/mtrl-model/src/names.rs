//! The choices that a user makes by name. Each parses, prints and is saved under one spelling.

use mtrl_data::named;

named! {
    /// A family of models.
    #[derive(Default)]
    Family for "model" {
        /// A mixed model whose tasks vary around a mean, partly along shared directions.
        #[default]
        Hierarchical = "hierarchical",
        /// One linear model for each task, with nothing shared.
        Independent = "independent",
        /// One linear model for all tasks.
        Pooled = "pooled",
        /// A shared linear model plus a small offset for each task.
        SharedOffset = "shared-offset",
        /// Linear models under a trace-norm penalty.
        Trace = "trace",
        /// Linear models that select the same features.
        GroupLasso = "group-lasso",
        /// Bounded heads on a few shared atoms.
        Dictionary = "dictionary",
        /// Sparse heads on many shared atoms.
        SparseCoding = "sparse-coding",
        /// A dictionary whose atoms lie in a Gaussian kernel's space.
        Kernel = "kernel",
        /// Linear heads on a shared multilayer network.
        Network = "network",
        /// The mixed model with curves, boosted trees and kernel features, each as far as it helps.
        Auto = "auto",
    }
}

named! {
    /// The set that a dictionary's atoms lie in.
    Constraint for "constraint" {
        /// The atoms' squared lengths add up to at most their number.
        Ball = "ball",
        /// The atoms are orthonormal.
        Orthonormal = "orthonormal",
    }
}

named! {
    /// The function applied to each atom's response.
    Activation for "activation" {
        /// None: a linear dictionary.
        Identity = "identity",
        /// max(0, z).
        Relu = "relu",
        /// The hyperbolic tangent.
        Tanh = "tanh",
    }
}

named! {
    /// How a dictionary is fitted.
    Solver for "solver" {
        /// Heads and atoms in turn.
        Alternating = "alternating",
        /// Projected gradient steps on both together.
        Projected = "projected",
    }
}

named! {
    /// What to do with a row whose task the model has never seen.
    #[derive(Default)]
    UnknownTask for "unknown-task" {
        /// Predict from what the tasks have in common, and count the row in a notice.
        #[default]
        Shared = "shared",
        /// Refuse it.
        Error = "error",
    }
}

named! {
    /// How the tasks' heads are spread.
    #[derive(Default)]
    TaskPrior for "task-prior" {
        /// As one normal population.
        #[default]
        Normal = "normal",
        /// With heavy tails, so that a few may be unlike the rest.
        Student = "student",
        /// In clusters.
        Mixture = "mixture",
    }
}
