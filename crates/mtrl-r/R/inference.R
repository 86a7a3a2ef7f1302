# Intervals, tests of terms and comparisons of fits.

# Tests that the rows of `hypothesis`, which has a column for each coefficient, are all zero.
test_hypothesis <- function(fit, hypothesis) {
  whole <- matrix(0, nrow(hypothesis), fit$n_inferred)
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

# The 95% intervals of the standard deviations, among empty rows for the correlations.
deviation_intervals <- function(fit) {
  of_term <- function(term) {
    pairs <- effect_pairs(term)
    is_own <- pairs$row == pairs$column
    labels <- ifelse(is_own, paste0("sd_", pairs$row), paste0("cor_", pairs$row, ".", pairs$column))
    ends <- matrix(NA_real_, length(labels), 2, dimnames = list(paste0(labels, "|", term$name)))
    ends[is_own, ] <- as.double(term$intervals)
    ends
  }
  noise <- unlist(fit$inspection$noise_sd_interval)
  rbind(do.call(rbind, lapply(fit$terms, of_term)), sigma = if (length(noise) == 2) noise)
}

# nolint start: object_name_linter. The arguments are named as lme4's.
confint.mtrl <- function(object, parm, level = 0.95, method = "profile", oldNames = FALSE, ...) {
  if (!method %in% c("profile", "Wald")) fail("confint() does not support the method ", method)
  fixed <- fixed_intervals(object, level, if (method == "Wald") Inf else object$df)
  deviations <- deviation_intervals(object)
  if (level != 0.95 && !is.null(deviations)) deviations[] <- NA
  ends <- rbind(deviations, fixed)
  colnames(ends) <- paste(format(100 * (0.5 + c(-0.5, 0.5) * level), trim = TRUE), "%")
  labels <- rownames(deviations)
  numbered <- ifelse(labels == "sigma", ".sigma", sprintf(".sig%02d", seq_along(labels)))
  if (oldNames || (!missing(parm) && any(parm %in% numbered))) {
    rownames(ends)[seq_along(labels)] <- numbered
  }
  if (missing(parm)) ends else chosen_rows(ends, parm, length(labels))
}

anova.mtrl <- function(object, ..., type = "III", refit = TRUE, test = NULL, model.names = NULL,
                       ddf = "Satterthwaite") {
  if (ddf != "Satterthwaite") fail("anova() does not support ddf = \"", ddf, "\"")
  if (...length() == 0) {
    return(test_terms(object, toupper(as.character(type))))
  }
  fits <- list(object, ...)
  if (!all(vapply(fits, inherits, TRUE, c("mtrl", "lm")))) {
    fail("anova() compares only fits of mtrl(), lm() and glm()")
  }
  labels <- vapply(as.list(substitute(list(object, ...)))[-1], label_of, "")
  is_reml <- vapply(fits, function(fit) isTRUE(fit[["is_reml"]]), TRUE)
  if (refit && any(is_reml)) {
    message("refitting by ML, since REML cannot compare fixed effects")
    fits[is_reml] <- lapply(fits[is_reml], by_likelihood)
  }
  compare_fits(setNames(fits, make.unique(unname(or_else(model.names, labels)))))
}
# nolint end

label_of <- function(argument) if (is.language(argument)) deparse(argument)[1] else "model"

# The rows of `ends` that `parm` names. The first `count` are those of the variances.
chosen_rows <- function(ends, parm, count) {
  if (identical(parm, "beta_")) parm <- seq_len(nrow(ends)) > count
  if (identical(parm, "theta_")) parm <- seq_len(count)
  unknown <- if (is.character(parm)) setdiff(parm, rownames(ends))
  if (length(unknown) > 0) {
    fail("the model has no parameter ", unknown[1], "; it has ", toString(rownames(ends)))
  }
  ends[parm, , drop = FALSE]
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
  hypotheses <- if (length(fit$beta) > 0) term_hypotheses(fit, type)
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
  response <- function(fit) unname(response_of(model.frame(fit), family(fit))$y)
  is_alike <- function(fit) isTRUE(all.equal(response(fit), response(fits[[1]])))
  if (!all(vapply(fits, is_alike, TRUE))) fail("the models were not fitted to the same rows")
  fits <- fits[order(vapply(fits, function(fit) attr(logLik(fit), "df"), 0))]
  counts <- vapply(fits, function(fit) attr(logLik(fit), "df"), 0)
  # Likelihoods are comparable only if they are approximated alike.
  is_mixed <- function(fit) inherits(fit, "mtrl") && length(fit$terms) > 0
  needs_laplace <- any(vapply(fits, function(fit) is_mixed(fit) && is.null(fit$by_laplace), NA))
  likelihood <- function(fit) or_else(if (needs_laplace) fit$by_laplace, c(logLik(fit)))
  deviances <- -2 * vapply(fits, likelihood, 0)
  statistics <- c(NA, pmax(-diff(deviances), 0))
  freedom <- c(NA, diff(counts))
  table <- list(
    npar = counts, AIC = deviances + 2 * counts, BIC = deviances + log(nobs(fits[[1]])) * counts,
    logLik = -deviances / 2, deviance = deviances, Chisq = statistics, Df = freedom,
    "Pr(>Chisq)" = ifelse(freedom > 0, pchisq(statistics, freedom, lower.tail = FALSE), NA)
  )
  formulas <- vapply(fits, function(fit) deparse1(formula(fit)), "")
  as_anova(table, names(fits), c("Models:", paste0(names(fits), ": ", formulas)))
}

as_anova <- function(columns, labels, heading) {
  table <- data.frame(lapply(columns, unname), row.names = labels, check.names = FALSE)
  structure(table, heading = heading, class = c("anova", "data.frame"))
}
