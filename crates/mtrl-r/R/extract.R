# The parts of a fit, under lme4's names.
# nolint start: object_name_linter.

fixef.mtrl <- function(object, add.dropped = FALSE, ...) {
  columns <- colnames(object$design$x)
  if (add.dropped) setNames(object$beta[columns], columns) else object$beta
}

vcov.mtrl <- function(object, ...) object$covariance

formula.mtrl <- function(x, fixed.only = FALSE, ...) if (fixed.only) x$fixed else x$formula

terms.mtrl <- function(x, ...) with_predvars(terms(x$fixed), x)

model.frame.mtrl <- function(formula, ...) formula$frame

model.matrix.mtrl <- function(object, ...) object$design$x

family.mtrl <- function(object, ...) object$family

weights.mtrl <- function(object, ...) unname(object$response$weights)

nobs.mtrl <- function(object, ...) nrow(object$frame)

sigma.mtrl <- function(object, ...) {
  switch(object$family$family,
    gaussian = object$inspection$noise_sd,
    Gamma = object$inspection$parameters$shape^-0.5,
    1
  )
}

logLik.mtrl <- function(object, REML = NULL, ...) {
  if (isFALSE(REML)) object <- by_likelihood(object)
  found <- object$inspection
  structure(
    or_else(found$log_likelihood, NA_real_),
    df = or_else(found$n_parameters, NA), nobs = nobs(object), class = "logLik"
  )
}

deviance.mtrl <- function(object, ...) {
  if (is_normal(object)) -2 * c(logLik(object)) else sum(residuals(object, "deviance")^2)
}

df.residual.mtrl <- function(object, ...) nobs(object) - attr(logLik(object), "df")

extractAIC.mtrl <- function(fit, scale = 0, k = 2, ...) {
  likelihood <- logLik(fit, REML = FALSE)
  c(attr(likelihood, "df"), AIC(likelihood, k = k))
}

ranef.mtrl <- function(object, condVar = TRUE, ...) {
  of_group <- function(terms) {
    joined <- function(part) do.call(cbind, lapply(terms, `[[`, part))
    structure(as.data.frame(joined("modes")), condsd = if (condVar) joined("errors"))
  }
  structure(lapply(by_group(object), of_group), class = "mtrl_ranef")
}

coef.mtrl <- function(object, ...) {
  modes <- ranef(object, condVar = FALSE)
  effects <- union(setdiff(unlist(lapply(modes, names)), names(object$beta)), names(object$beta))
  lapply(modes, function(own) {
    total <- function(effect) {
      sum(object$beta[names(object$beta) == effect]) + rowSums(own[names(own) == effect])
    }
    data.frame(sapply(effects, total), check.names = FALSE)
  })
}

VarCorr.mtrl <- function(x, sigma = 1, ...) {
  of_term <- function(term) {
    deviations <- sqrt(diag(term$covariance))
    correlations <- term$covariance / outer(deviations, deviations)
    diag(correlations) <- 1
    structure(term$covariance, stddev = deviations, correlation = correlations)
  }
  structure(
    setNames(lapply(x$terms, of_term), make.unique(vapply(x$terms, `[[`, "", "name"))),
    sc = stats::sigma(x), useSc = x$family$family %in% c("gaussian", "Gamma"),
    class = "mtrl_varcorr"
  )
}

getME.mtrl <- function(object, name, ...) {
  roots <- lapply(object$terms, function(term) lower_root(term$covariance) / sigma(object))
  entries <- function(matrix) matrix[lower.tri(matrix, diag = TRUE)]
  switch(name,
    X = model.matrix(object),
    y = object$response$y,
    mu = fitted(object),
    fixef = object$beta,
    beta = unname(object$beta),
    sigma = sigma(object),
    theta = unlist(lapply(roots, entries)),
    lower = unlist(lapply(roots, function(root) entries(ifelse(row(root) == col(root), 0, -Inf)))),
    fail("getME() does not support \"", name, "\" for a fit of mtrl")
  )
}

isREML.mtrl <- function(x, ...) x$is_reml

ngrps.mtrl <- function(object, ...) group_sizes(object)

# nolint end

by_group <- function(fit) {
  groups <- vapply(fit$terms, `[[`, "", "name")
  split(fit$terms, factor(groups, unique(groups)))
}

group_sizes <- function(fit) vapply(by_group(fit), function(terms) nrow(terms[[1]]$modes), 0)

# Cholesky's factor of a covariance that may be singular.
lower_root <- function(covariance) {
  t(chol(covariance + diag(1e-13 * diag(covariance) + 1e-300, nrow(covariance))))
}

# The same model, fitted by maximum likelihood.
by_likelihood <- function(fit) {
  if (!fit$is_reml) {
    return(fit)
  }
  fit$is_reml <- FALSE
  estimate(fit)
}

# Gives `terms` what training learned of functions such as poly().
with_predvars <- function(terms, fit) {
  known <- attributes(attr(fit$frame, "terms"))
  labels <- function(variables) vapply(as.list(variables)[-1], variable_name, "")
  places <- match(labels(attr(terms, "variables")), labels(known$variables))
  attr(terms, "predvars") <- known$predvars[c(1, places + 1)]
  terms
}

as.data.frame.mtrl_ranef <- function(x, ...) {
  of_group <- function(modes, name) {
    data.frame(
      grpvar = name, term = rep(names(modes), each = nrow(modes)), grp = rownames(modes),
      condval = unlist(modes, use.names = FALSE), condsd = or_else(c(attr(modes, "condsd")), NA)
    )
  }
  rows <- do.call(rbind, unname(Map(of_group, x, names(x))))
  rows[c("term", "grp")] <- lapply(rows[c("term", "grp")], function(own) factor(own, unique(own)))
  rows
}

as.data.frame.mtrl_varcorr <- function(x, ...) {
  of_term <- function(covariance, name) {
    pairs <- which(lower.tri(covariance), arr.ind = TRUE)
    effects <- rownames(covariance)
    data.frame(
      grp = name, var1 = c(effects, effects[pairs[, 2]]),
      var2 = c(rep(NA_character_, length(effects)), effects[pairs[, 1]]),
      vcov = unname(c(diag(covariance), covariance[pairs])),
      sdcor = unname(c(attr(covariance, "stddev"), attr(covariance, "correlation")[pairs]))
    )
  }
  noise <- attr(x, "sc")
  residual <- data.frame(grp = "Residual", var1 = NA, var2 = NA, vcov = noise^2, sdcor = noise)
  do.call(rbind, c(unname(Map(of_term, x, names(x))), if (attr(x, "useSc")) list(residual)))
}
