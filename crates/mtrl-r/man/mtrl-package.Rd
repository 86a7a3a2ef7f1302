\name{mtrl-package}
\alias{mtrl-package}
\alias{fixef}
\alias{ranef}
\alias{VarCorr}
\alias{tidy}
\alias{glance}
\alias{forecast}
\alias{evaluate}
\title{Mixed models and forecasts for many small related tasks}
\description{
\code{\link{mtrl}} fits a model that you state, and stands in for \code{lmer} and \code{glmer}.
\code{\link{mtrl_auto}} chooses a model for prediction, takes in further rows, and forecasts.
\code{\link{read_mtrl}} and \code{\link{write_mtrl}} share models with the \command{mtrl} command
and with Python.

The generics \code{fixef}, \code{ranef} and \code{VarCorr} are those of \pkg{nlme}, which \pkg{lme4}
uses too. \code{tidy}, \code{glance}, \code{forecast} and \code{evaluate} are those of \pkg{generics}.

Errors have the class \code{mtrl_error}, and warnings about the data \code{mtrl_warning}. A fit uses
every core unless the environment variable \env{RAYON_NUM_THREADS} says otherwise, and can be
interrupted.
}
\keyword{package}
