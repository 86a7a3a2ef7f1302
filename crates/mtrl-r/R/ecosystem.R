# Methods for broom and emmeans.
# nolint start: object_name_linter. Those packages name the methods and their arguments.

tidy.mtrl <- function(x, effects = c("ran_pars", "fixed"), conf.int = FALSE, conf.level = 0.95,
                      exponentiate = FALSE, ...) {
  effects <- match.arg(effects, c("ran_pars", "fixed", "ran_vals"), several.ok = TRUE)
  parts <- without_nulls(list(
    if ("fixed" %in% effects && length(x$beta) > 0) tidy_fixed(x, conf.level, exponentiate),
    if ("ran_pars" %in% effects && length(x$terms) > 0) tidy_deviations(x),
    if ("ran_vals" %in% effects && length(x$terms) > 0) tidy_modes(x)
  ))
  columns <- c(
    "effect", "group", if ("ran_vals" %in% effects) "level", "term", "estimate", "std.error",
    "statistic", if (is_normal(x)) "df", "p.value", if (conf.int) c("conf.low", "conf.high")
  )
  complete <- function(part) {
    part[setdiff(columns, names(part))] <- NA
    part[columns]
  }
  data.frame(do.call(rbind, unname(lapply(parts, complete))), row.names = NULL)
}

glance.mtrl <- function(x, ...) {
  found <- data.frame(nobs = nobs(x), sigma = sigma(x), logLik = c(logLik(x)))
  found[c("AIC", "BIC")] <- list(AIC(x), BIC(x))
  found[[if (x$is_reml) "REMLcrit" else "deviance"]] <- deviance(x)
  cbind(found, df.residual = df.residual(x))
}

recover_data.mtrl <- function(object, data = NULL, ...) {
  emmeans::recover_data(
    object$call, delete.response(terms(object)), NULL,
    data = or_else(data, object$variables), frame = if (is.null(data)) object$frame, ...
  )
}

emm_basis.mtrl <- function(object, trms, xlev, grid, lmer.df = "satterthwaite", mode = lmer.df,
                           ...) {
  mode <- match.arg(tolower(mode), c("satterthwaite", "asymptotic", "kenward-roger"))
  if (mode == "kenward-roger") fail("a fit of mtrl has no Kenward-Roger degrees of freedom")
  has_freedom <- is_normal(object) && mode == "satterthwaite"
  frame <- model.frame(trms, grid, na.action = na.pass, xlev = xlev)
  x <- model.matrix(trms, frame, contrasts.arg = attr(object$design$x, "contrasts"))
  beta <- fixef(object, add.dropped = TRUE)
  freedom <- function(k) {
    or_else(if (has_freedom) test_hypothesis(object, t(k))$df_error, Inf)
  }
  list(
    X = x, bhat = unname(beta), V = vcov(object),
    nbasis = estimability::nonest.basis(object$design$x),
    dffun = function(k, dfargs) dfargs$freedom(k), dfargs = list(freedom = freedom),
    misc = emmeans::.std.link.labels(object$family, list())
  )
}

# nolint end

tidy_fixed <- function(fit, level, exponentiate) {
  errors <- sqrt(diag(fit$covariance))
  scale <- if (exponentiate) exp else identity
  ends <- scale(fixed_intervals(fit, level))
  data.frame(
    effect = "fixed", term = names(fit$beta), estimate = scale(fit$beta),
    std.error = errors * if (exponentiate) exp(fit$beta) else 1, statistic = fit$beta / errors,
    df = fit$df, p.value = fit$p_values, conf.low = ends[, 1], conf.high = ends[, 2]
  )
}

tidy_deviations <- function(fit) {
  rows <- as.data.frame(VarCorr(fit))
  first <- ifelse(is.na(rows$var1), "Observation", rows$var1)
  term <- ifelse(is.na(rows$var2), paste0("sd__", first), paste0("cor__", first, ".", rows$var2))
  data.frame(effect = "ran_pars", group = rows$grp, term = term, estimate = rows$sdcor)
}

tidy_modes <- function(fit) {
  rows <- as.data.frame(ranef(fit))
  data.frame(
    effect = "ran_vals", group = rows$grpvar, level = as.character(rows$grp),
    term = as.character(rows$term), estimate = rows$condval, std.error = rows$condsd
  )
}
