# R's families as mtrl's losses.

losses <- c(
  "gaussian identity" = "squared", "binomial logit" = "binomial", "binomial probit" = "probit",
  "binomial cloglog" = "cloglog", "poisson log" = "poisson", "Gamma log" = "gamma"
)

as_family <- function(family, environment) {
  if (is.character(family)) family <- get(family, mode = "function", envir = environment)
  if (is.function(family)) family <- family()
  if (!inherits(family, "family")) fail("family must be a family, such as binomial()")
  if (is.na(loss_of(family))) {
    fail(
      "mtrl() does not support the family ", family$family, " with the link ", family$link,
      "; it has ", toString(sub(" (.*)", "(\\1)", names(losses)))
    )
  }
  family
}

loss_of <- function(family) unname(losses[paste(family$family, family$link)])

is_normal <- function(fit) fit$family$family == "gaussian"

# The response as glm has it, with `y` and its prior `weights`; and as Rust has it, with the
# `target`, and any `trials` and `copies`.
response_of <- function(frame, family) {
  y <- model.response(frame)
  weights <- model.weights(frame)
  if (family$family == "binomial") {
    return(successes_of(y, weights))
  }
  if (is.logical(y)) y <- y + 0
  if (!is.numeric(y) || NCOL(y) != 1) fail("the response must be one column of numbers")
  list(y = c(y), weights = or_else(weights, rep(1, NROW(y))), target = c(y), copies = weights)
}

# As in glm, the weights of shares are their trials, and a factor's first level is a failure.
successes_of <- function(y, weights) {
  if (NCOL(y) == 2) {
    trials <- rowSums(y)
    return(list(
      y = ifelse(trials > 0, y[, 1] / trials, 0), weights = trials * or_else(weights, 1),
      target = y[, 1], trials = trials, copies = weights
    ))
  }
  if (is.character(y)) y <- factor(y)
  y <- as.double(if (is.factor(y)) y != levels(y)[1] else y)
  weights <- or_else(weights, rep(1, length(y)))
  if (all(y %in% 0:1)) {
    copies <- if (any(weights != 1)) weights
    return(list(y = y, weights = weights, target = y, trials = rep(1, length(y)), copies = copies))
  }
  if (any(abs(y * weights - round(y * weights)) > 1e-3)) {
    fail("a binomial share times its weight must be a whole number of successes")
  }
  list(y = y, weights = weights, target = round(y * weights), trials = weights)
}

# New responses with these `means`.
draw_responses <- function(fit, means) {
  n <- length(means)
  weights <- fit$response$weights
  switch(fit$family$family,
    gaussian = rnorm(n, means, sigma(fit) / sqrt(weights)),
    poisson = rpois(n, means),
    Gamma = rgamma(n, shape = sigma(fit)^-2, scale = means * sigma(fit)^2),
    binomial = as_response(fit, rbinom(n, fit$response$trials, means))
  )
}

# Successes in the form that the response had.
as_response <- function(fit, successes) {
  given <- model.response(fit$frame)
  trials <- fit$response$trials
  if (is.matrix(given)) {
    return(structure(cbind(successes, trials - successes), dimnames = list(NULL, colnames(given))))
  }
  if (is.factor(given)) factor(levels(given)[successes + 1], levels(given)) else successes / trials
}
