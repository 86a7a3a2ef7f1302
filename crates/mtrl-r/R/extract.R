# The parts of a fit, under lme4's names.
# nolint start: object_name_linter.

fixef.mtrl <- function(object, add.dropped = FALSE, ...) {
  columns <- colnames(object$design$x)
  if (add.dropped) setNames(object$beta[columns], columns) else object$beta
}

vcov.mtrl <- function(object, ...) object$covariance

formula.mtrl <- function(x, fixed.only = FALSE, random.only = FALSE, ...) {
  formula <- if (fixed.only) x$fixed else x$formula
  if (random.only) {
    bars <- lapply(x$random, function(term) call("(", call("|", term$effects, term$group)))
    formula[[3]] <- or_else(Reduce(function(sum, bar) call("+", sum, bar), bars), 0)
  }
  formula
}

terms.mtrl <- function(x, ...) with_predvars(terms(x$fixed), x)

model.frame.mtrl <- function(formula, fixed.only = FALSE, ...) {
  used <- vapply(as.list(attr(terms(formula), "variables"))[-1], variable_name, "")
  if (fixed.only) formula$frame[used] else formula$frame
}

model.matrix.mtrl <- function(object, type = "fixed", ...) {
  if (type != "fixed") fail("model.matrix() does not support the type ", type)
  object$design$x
}

na.action.mtrl <- function(object, ...) attr(object$frame, "na.action")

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

# The second class brings lme4's plots, if it is loaded.
ranef.mtrl <- function(object, condVar = TRUE, drop = FALSE, whichel = NULL, ...) {
  of_group <- function(terms) {
    joined <- function(part) do.call(cbind, lapply(terms, `[[`, part))
    modes <- joined("modes")
    errors <- if (condVar) joined("errors")
    if (drop && ncol(modes) == 1) {
      return(structure(modes[, 1], postVar = if (condVar) c(errors^2)))
    }
    structure(as.data.frame(modes), condsd = errors, postVar = if (condVar) variances_of(errors))
  }
  groups <- by_group(object)
  if (!is.null(whichel)) groups <- groups[names(groups) %in% whichel]
  structure(lapply(groups, of_group), class = c("mtrl_ranef", "ranef.mer"))
}

coef.mtrl <- function(object, ...) {
  if (length(object$terms) == 0) {
    return(object$beta)
  }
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
  if (length(name) != 1) {
    return(sapply(name, getME.mtrl, object = object, simplify = FALSE))
  }
  roots <- lapply(object$terms, function(term) lower_root(term$covariance) / sigma(object))
  entries <- function(matrix) matrix[lower.tri(matrix, diag = TRUE)]
  switch(name,
    X = model.matrix(object),
    y = object$response$y,
    mu = fitted(object),
    fixef = object$beta,
    beta = unname(object$beta),
    sigma = sigma(object),
    theta = setNames(unlist(lapply(roots, entries)), unlist(lapply(object$terms, theta_names))),
    lower = unlist(lapply(roots, function(root) entries(ifelse(row(root) == col(root), 0, -Inf)))),
    fail("getME() does not support \"", name, "\" for a fit of mtrl")
  )
}

isREML.mtrl <- function(x, ...) x$is_reml

isLMM.mtrl <- function(x, ...) is_normal(x)

isGLMM.mtrl <- function(x, ...) !is_normal(x)

refitML.mtrl <- function(x, ...) {
  if (x$is_reml) x$call$REML <- FALSE
  by_likelihood(x)
}

refit.mtrl <- function(object, newresp = NULL, ...) {
  refuse_others("refit()", ...)
  if (is.data.frame(newresp) && length(newresp) == 1) newresp <- newresp[[1]]
  if (!is.null(newresp)) {
    if (NROW(newresp) == nobs(object) + length(na.action(object))) {
      newresp <- take_rows(newresp, setdiff(seq_len(NROW(newresp)), na.action(object)))
    }
    if (NROW(newresp) != nobs(object)) fail("refit() needs a response for each row of the fit")
    object$frame[[1]] <- newresp
    object$response <- response_of(object$frame, object$family)
  }
  estimate(object)
}

ngrps.mtrl <- function(object, ...) group_sizes(object)

# nolint end

by_group <- function(fit) {
  groups <- vapply(fit$terms, `[[`, "", "name")
  split(fit$terms, factor(groups, unique(groups)))
}

group_sizes <- function(fit) vapply(by_group(fit), function(terms) nrow(terms[[1]]$modes), 0)

take_rows <- function(values, rows) {
  if (is.matrix(values)) values[rows, , drop = FALSE] else values[rows]
}

# A matrix for each level, with the squares of its `errors`. The covariances are not known.
variances_of <- function(errors) {
  variances <- array(NA_real_, c(ncol(errors), ncol(errors), nrow(errors)))
  for (j in seq_len(ncol(errors))) variances[j, j, ] <- errors[, j]^2
  variances
}

# The two effects of each entry in the lower triangle of a term's covariance, column by column.
effect_pairs <- function(term) {
  places <- which(lower.tri(term$covariance, diag = TRUE), arr.ind = TRUE)
  effects <- colnames(term$modes)
  list(row = effects[places[, 1]], column = effects[places[, 2]])
}

theta_names <- function(term) {
  pairs <- effect_pairs(term)
  second <- ifelse(pairs$row == pairs$column, "", paste0(".", pairs$column))
  paste0(term$name, ".", pairs$row, second)
}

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

as.data.frame.mtrl_varcorr <- function(x, ..., order = c("cov.last", "lower.tri")) {
  is_triangle <- match.arg(order) == "lower.tri"
  of_term <- function(covariance, name) {
    pairs <- which(lower.tri(covariance), arr.ind = TRUE)
    effects <- rownames(covariance)
    rows <- data.frame(
      grp = name, var1 = c(effects, effects[pairs[, 2]]),
      var2 = c(rep(NA_character_, length(effects)), effects[pairs[, 1]]),
      vcov = unname(c(diag(covariance), covariance[pairs])),
      sdcor = unname(c(attr(covariance, "stddev"), attr(covariance, "correlation")[pairs]))
    )
    if (!is_triangle) {
      return(rows)
    }
    data.frame(rows[base::order(match(rows$var1, effects)), ], row.names = NULL)
  }
  noise <- attr(x, "sc")
  residual <- data.frame(grp = "Residual", var1 = NA, var2 = NA, vcov = noise^2, sdcor = noise)
  do.call(rbind, c(unname(Map(of_term, x, names(x))), if (attr(x, "useSc")) list(residual)))
}
