\name{mtrl}
\alias{mtrl}
\title{Fit a mixed model from a formula of lme4}
\description{
Fits a linear or generalised linear mixed model as it is stated. Write \code{mtrl} for \code{lmer}
or \code{glmer}.
}
\usage{
mtrl(formula, data = NULL, family = gaussian(), REML = TRUE, subset, weights,
     na.action, offset, contrasts = NULL, control = NULL, nAGQ = 1L,
     start = NULL, verbose = 0L, ...)
}
\arguments{
\item{formula}{The model, with any number of terms such as \code{(x | g)}, \code{(x || g)} and
  \code{(1 | g/h)}, or with none.}
\item{data, subset, weights, na.action, offset, contrasts}{As for \code{\link[stats]{glm}}.}
\item{family}{\code{gaussian}; \code{binomial} with the logit, probit or cloglog link;
  \code{poisson}; or \code{Gamma("log")}.}
\item{REML}{Whether normal noise is fitted by REML. Other families are fitted by maximum likelihood.}
\item{control, nAGQ, start, verbose}{Accepted, and not used. A model with one small grouping is
  integrated by adaptive quadrature, and any other by Laplace's method.}
\item{\dots}{Any other argument is an error.}
}
\value{
An object of class \code{mtrl}, which survives \code{saveRDS}. It has methods for \code{print},
\code{summary}, \code{fixef}, \code{ranef}, \code{coef}, \code{VarCorr}, \code{vcov}, \code{sigma},
\code{logLik}, \code{AIC}, \code{nobs}, \code{fitted}, \code{residuals}, \code{update}, \code{plot},
\code{tidy} and \code{glance}, for \pkg{emmeans}, and for those in \code{\link{predict.mtrl}}.
With \pkg{lme4} loaded, it also takes that package's \code{refit}, \code{refitML}, \code{isSingular}, \code{ngrps} and
plots of \code{ranef}. Tests under normal noise have Satterthwaite's degrees of freedom.
}
\examples{
fit <- mtrl(weight ~ Time * Diet + (Time | Chick), ChickWeight)
summary(fit)
head(coef(fit)$Chick)

mtrl(case ~ spontaneous + (1 | education), infert, binomial("probit"))
}
