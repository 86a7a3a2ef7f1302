\name{predict.mtrl}
\alias{predict.mtrl}
\alias{simulate.mtrl}
\alias{anova.mtrl}
\alias{confint.mtrl}
\title{Predictions, simulations, tests and intervals of a stated model}
\description{
\code{predict} puts the conditional modes in place of the random effects, as \pkg{lme4} does.
\code{anova} tests the terms of one fit, or compares several by their likelihoods.
}
\usage{
\method{predict}{mtrl}(object, newdata = NULL, re.form = NULL,
        type = c("link", "response"), allow.new.levels = FALSE,
        interval = c("none", "prediction", "confidence"), level = 0.95,
        na.action = na.pass, random.only = FALSE, ...)
\method{simulate}{mtrl}(object, nsim = 1, seed = NULL, use.u = FALSE, re.form = NA, ...)
\method{anova}{mtrl}(object, ..., type = "III", refit = TRUE, test = NULL,
      model.names = NULL, ddf = "Satterthwaite")
\method{confint}{mtrl}(object, parm, level = 0.95, method = "profile", oldNames = FALSE, ...)
}
\arguments{
\item{object}{A fit of \code{\link{mtrl}}.}
\item{newdata}{The rows to predict; by default those of the fit. A missing value gives \code{NA}.}
\item{re.form}{The random terms to condition on: \code{NULL} for all, \code{NA} for none, or a formula.}
\item{type}{The scale of a prediction. For \code{anova}, \code{"III"} as in \pkg{lmerTest}, or
  \code{"I"} for the sequential tests of \pkg{lme4}.}
\item{allow.new.levels}{Whether a new level gets the population's effect, or is an error.}
\item{interval}{That of a new response with the mean weight or one trial; or, with
  \code{re.form = NA}, that of the population's mean.}
\item{level}{The coverage. Standard deviations have intervals only at 0.95.}
\item{nsim, seed}{The number of simulations, and their seed.}
\item{use.u}{Whether simulations keep the conditional modes.}
\item{refit}{Whether fits by REML are refitted by maximum likelihood before they are compared.}
\item{parm}{Names or places of parameters, \code{"beta_"} or \code{"theta_"}.}
\item{method}{\code{"profile"} gives Student's intervals for fixed effects, and \code{"Wald"} normal
  ones. Those of standard deviations come from an approximate profile in both.}
\item{oldNames}{Whether rows are called \code{.sig01} to \code{.sigma}. \code{parm} takes these
  names in either case.}
\item{na.action}{What becomes of the rows of \code{newdata} that have a missing value.}
\item{random.only}{Whether the fixed effects and the offset are left out.}
\item{model.names}{Labels for the fits that are compared.}
\item{ddf}{The degrees of freedom. Any other value is an error.}
\item{test}{Accepted, and not used.}
\item{\dots}{For \code{anova}, further fits to the same rows, which may be of \code{lm} or
  \code{glm}.}
}
\value{
As in \pkg{lme4}. With an \code{interval}, a matrix with the columns \code{fit}, \code{lwr} and
\code{upr}.
}
\examples{
fit <- mtrl(weight ~ poly(Time, 2) + Diet + (Time | Chick), ChickWeight)
later <- data.frame(Time = 22, Diet = "1", Chick = c("1", "new"))
predict(fit, later, allow.new.levels = TRUE, interval = "prediction")
anova(fit)
anova(update(fit, . ~ . - Diet), fit)
confint(fit)
}
