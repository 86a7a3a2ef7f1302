//! Effects as a reader wants them: unshrunk, and with standard errors that hold where the model does not.
//!
//! Shrinkage helps predictions and spoils intervals. So each effect is estimated anew from the fit's last Gaussian
//! problem, under a flat prior (`estimator`). Such an estimate is a weighted sum of the rows, and the rows' residuals
//! can measure its variance without the model (`sandwich`). Where they clearly show more, that counts (`fitter::answer`).

pub(crate) mod estimator;
pub(crate) mod sandwich;
