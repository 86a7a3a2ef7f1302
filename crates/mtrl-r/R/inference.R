# Intervals, tests of terms and comparisons of fits.

# Tests that the rows of `hypothesis`, which has a column for each coefficient, are all zero.
test_hypothesis <- function(fit, hypothesis) {
  whole <- matrix(0, nrow(hypothesis), ncol(fit$design$x))
  whole[, match(names(fit$beta), colnames(fit$design$x))] <- hypothesis
  if (nrow(whole) > 0) ask("test", hypothesis = whole, model = fit$model)$value
}

coefficient_table <- function(fit) {
  errors <- sqrt(diag(fit$covariance))
  table <- cbind(fit$beta, errors, fit$df, fit$beta / errors, fit$p_values)
  colnames(table) <- c("Estimate", "Std. Error", "df", "t value", "Pr(>|t|)")
  if (is_normal(fit)) {
    return(table)
  }
  colnames(table)[4:5] <- c("z value", "Pr(>|z|)")
  table[, -3, drop = FALSE]
}

fixed_intervals <- function(fit, level, freedom = fit$df) {
  reach <- qt(0.5 + level / 2, ifelse(is.na(freedom), Inf, freedom)) * sqrt(diag(fit$covariance))
  cbind(fit$beta - reach, fit$beta + reach)
}

# The 95% intervals of the standard deviations.
deviation_intervals <- function(fit) {
  of_term <- function(term) {
    labels <- paste0("sd_", colnames(term$modes), "|", term$name)
    matrix(as.double(term$intervals), ncol = 2, dimnames = list(labels, NULL))
  }
  noise <- unlist(fit$inspection$noise_sd_interval)
  rbind(do.call(rbind, lapply(fit$terms, of_term)), sigma = if (length(noise) == 2) noise)
}

confint.mtrl <- function(object, parm, level = 0.95, method = "profile", ...) {
  if (!method %in% c("profile", "Wald")) fail("confint() does not support the method ", method)
  fixed <- fixed_intervals(object, level, if (method == "Wald") Inf else object$df)
  deviations <- deviation_intervals(object)
  if (level != 0.95 && !is.null(deviations)) deviations[] <- NA
  ends <- rbind(deviations, fixed)
  colnames(ends) <- paste(format(100 * (0.5 + c(-0.5, 0.5) * level), trim = TRUE), "%")
  if (missing(parm)) {
    return(ends)
  }
  if (identical(parm, "beta_")) parm <- rownames(fixed)
  if (identical(parm, "theta_")) parm <- rownames(deviations)
  ends[parm, , drop = FALSE]
}

anova.mtrl <- function(object, ..., type = "III", refit = TRUE, test = NULL) {
  if (...length() == 0) {
    return(test_terms(object, toupper(as.character(type))))
  }
  fits <- list(object, ...)
  if (!all(vapply(fits, inherits, TRUE, "mtrl"))) {
    fail("anova() compares only fits of mtrl(), which also fits models with no random term")
  }
  labels <- vapply(as.list(substitute(list(object, ...)))[-1], function(own) deparse(own)[1], "")
  if (refit && any(vapply(fits, `[[`, TRUE, "is_reml"))) {
    message("refitting by ML, since REML cannot compare fixed effects")
    fits <- lapply(fits, by_likelihood)
  }
  compare_fits(setNames(fits, make.unique(unname(labels))))
}

# A row for each of the columns that are tested, and the term that each belongs to.
term_hypotheses <- function(fit, type) {
  x <- fit$design$x
  kept <- match(names(fit$beta), colnames(x))
  if (type %in% c("I", "1")) {
    return(list(rows = chol(solve(fit$covariance)), terms = attr(x, "assign")[kept]))
  }
  if (!type %in% c("III", "3")) fail("anova() supports the types I and III")
  # Under contrasts that sum to zero, a term's own coefficients are what Type III tests.
  sums <- lapply(attr(x, "contrasts"), function(own) "contr.sum")
  balanced <- design_of(fit$fixed, list(), fit$frame, sums)$x
  rows <- qr.coef(qr(balanced), x[, kept, drop = FALSE])
  if (anyNA(rows)) warning("columns are aliased or cells empty, so read Type III tests with care")
  is_known <- !is.na(rows[, 1])
  list(rows = rows[is_known, , drop = FALSE], terms = attr(balanced, "assign")[is_known])
}

test_terms <- function(fit, type) {
  hypotheses <- term_hypotheses(fit, type)
  labels <- attr(terms(fit$fixed), "term.labels")
  test <- function(k) test_hypothesis(fit, hypotheses$rows[hypotheses$terms == k, , drop = FALSE])
  tests <- lapply(seq_along(labels), test)
  part <- function(name) vapply(tests, function(own) as.double(or_else(own[[name]], NA)), 0)
  squares <- part("statistic") * sigma(fit)^2
  table <- if (is_normal(fit)) {
    list(
      "Sum Sq" = squares * part("df"), "Mean Sq" = squares, NumDF = part("df"),
      DenDF = part("df_error"), "F value" = part("statistic"), "Pr(>F)" = part("p_value")
    )
  } else {
    list(Chisq = part("statistic"), Df = part("df"), "Pr(>Chisq)" = part("p_value"))
  }
  as_anova(table, labels, paste("Type", type, "tests of fixed effects"))
}

compare_fits <- function(fits) {
  is_alike <- function(fit) isTRUE(all.equal(unname(fit$response$y), unname(fits[[1]]$response$y)))
  if (!all(vapply(fits, is_alike, TRUE))) fail("the models were not fitted to the same rows")
  fits <- fits[order(vapply(fits, function(fit) attr(logLik(fit), "df"), 0))]
  counts <- vapply(fits, function(fit) attr(logLik(fit), "df"), 0)
  # Likelihoods are comparable only if they are approximated alike.
  needs_laplace <- any(vapply(fits, function(fit) is.null(fit$by_laplace) && length(fit$terms), NA))
  likelihood <- function(fit) or_else(if (needs_laplace) fit$by_laplace, c(logLik(fit)))
  deviances <- -2 * vapply(fits, likelihood, 0)
  statistics <- c(NA, pmax(-diff(deviances), 0))
  freedom <- c(NA, diff(counts))
  table <- list(
    npar = counts, AIC = deviances + 2 * counts, BIC = deviances + log(nobs(fits[[1]])) * counts,
    logLik = -deviances / 2, deviance = deviances, Chisq = statistics, Df = freedom,
    "Pr(>Chisq)" = ifelse(freedom > 0, pchisq(statistics, freedom, lower.tail = FALSE), NA)
  )
  formulas <- vapply(fits, function(fit) deparse1(fit$formula), "")
  as_anova(table, names(fits), c("Models:", paste0(names(fits), ": ", formulas)))
}

as_anova <- function(columns, labels, heading) {
  table <- data.frame(lapply(columns, unname), row.names = labels, check.names = FALSE)
  structure(table, heading = heading, class = c("anova", "data.frame"))
}
