# Predictions, residuals and simulations of a stated model.
# nolint start: object_name_linter. The arguments are named as lme4's.

predict.mtrl <- function(object, newdata = NULL, re.form = NULL, type = c("link", "response"),
                         allow.new.levels = FALSE, interval = c("none", "prediction", "confidence"),
                         level = 0.95, na.action = na.pass, random.only = FALSE, ...) {
  refuse_others("predict()", ...)
  places <- chosen_terms(object, re.form)
  design <- new_design(object, newdata, places, na.action)
  if (!allow.new.levels) check_levels(object, design, places)
  if (random.only) {
    if (match.arg(interval) != "none") fail("predict() has no interval for random.only")
    design$x[] <- 0
    design$offset <- 0
  }
  score <- linear_predictor(object, design, places)
  invert <- if (match.arg(type) == "response") object$family$linkinv else identity
  found <- switch(match.arg(interval),
    none = invert(score),
    confidence = invert(confidence_ends(object, design, score, level)),
    prediction = prediction_ends(object, design, score, level, match.arg(type))
  )
  napredict(design$omitted, found)
}

simulate.mtrl <- function(object, nsim = 1, seed = NULL, use.u = FALSE, re.form = NA, ...) {
  refuse_others("simulate()", ...)
  if (!is.null(seed)) set.seed(seed)
  kept <- chosen_terms(object, if (!use.u) re.form)
  rows <- napredict(na.action(object), setNames(seq_len(nobs(object)), rownames(object$frame)))
  draw <- function(...) {
    for (k in setdiff(seq_along(object$terms), kept)) {
      term <- object$terms[[k]]
      normals <- matrix(rnorm(length(term$modes)), nrow(term$modes))
      object$terms[[k]]$modes[] <- normals %*% t(lower_root(term$covariance))
    }
    means <- object$family$linkinv(linear_predictor(object, object$design))
    take_rows(draw_responses(object, means), rows)
  }
  draws <- setNames(lapply(seq_len(nsim), draw), paste0("sim_", seq_len(nsim)))
  structure(draws, row.names = names(rows), class = "data.frame")
}

# nolint end

fitted.mtrl <- function(object, ...) predict(object, type = "response")

residuals.mtrl <- function(object, type = NULL, scaled = FALSE, ...) {
  usual <- if (is_normal(object)) "response" else "deviance"
  type <- match.arg(or_else(type, usual), c("response", "pearson", "deviance", "working"))
  family <- object$family
  score <- linear_predictor(object, object$design)
  means <- family$linkinv(score)
  y <- unname(object$response$y)
  found <- switch(type,
    response = y - means,
    working = (y - means) / family$mu.eta(score),
    pearson = (y - means) * sqrt(weights(object) / family$variance(means)),
    deviance = sign(y - means) * sqrt(pmax(family$dev.resids(y, means, weights(object)), 0))
  )
  naresid(attr(object$frame, "na.action"), if (scaled) found / sigma(object) else found)
}

# The places of the random terms that `re.form` asks for.
chosen_terms <- function(fit, form) {
  if (!inherits(form, "formula")) {
    return(if (is.null(form)) seq_along(fit$random) else integer())
  }
  key <- function(term) {
    effects <- terms(as_formula(term$effects, baseenv()))
    toString(c(attr(effects, "intercept"), labels(effects), deparse1(term$group)))
  }
  places <- match(vapply(random_terms(form[[length(form)]]), key, ""), vapply(fit$random, key, ""))
  if (anyNA(places)) fail("re.form has a random term that the model lacks")
  sort(places)
}

# The design of `newdata`, or else of the training rows, with the random terms at `places`.
new_design <- function(fit, newdata, places, on_missing) {
  if (is.null(newdata)) {
    kept <- list(terms = fit$design$terms[places], omitted = na.action(fit))
    return(c(fit$design[c("x", "offset")], kept))
  }
  random <- fit$random[places]
  needed <- with_predvars(delete.response(terms(frame_formula(fit$fixed, random))), fit)
  known <- Filter(Negate(is.logical), fit$frame[names(fit$contrasts)])
  used <- vapply(as.list(attr(needed, "variables"))[-1], variable_name, "")
  levels <- lapply(known[names(known) %in% used], function(own) levels(as.factor(own)))
  newdata[] <- lapply(newdata, function(own) if (is.factor(own)) as.character(own) else own)
  frame <- model.frame(needed, newdata, na.action = na.pass, xlev = levels)
  check_numbers(fit, frame, unlist(lapply(random, function(term) group_parts(term$group))))
  frame[["(offset)"]] <- eval(fit$call$offset, newdata, environment(needed))
  frame <- match.fun(on_missing)(frame)
  c(design_of(fit$fixed, random, frame, fit$contrasts), list(omitted = attr(frame, "na.action")))
}

# What was a number in training must be one in a new `frame`, unless it is among the `groups`.
check_numbers <- function(fit, frame, groups) {
  for (name in setdiff(names(frame), vapply(groups, variable_name, ""))) {
    if (is.numeric(fit$frame[[name]]) && is.character(frame[[name]])) {
      fail(name, " held numbers in the fit, but holds labels in newdata")
    }
  }
}

check_levels <- function(fit, design, places) {
  for (k in seq_along(places)) {
    term <- design$terms[[k]]
    new <- setdiff(as.character(term$group), rownames(fit$terms[[places[k]]]$modes))
    if (length(new) > 0) {
      fail(term$name, " has new levels, such as ", new[1], "; set allow.new.levels = TRUE")
    }
  }
}

# The intervals of the population's scores.
confidence_ends <- function(fit, design, score, level) {
  if (length(design$terms) > 0) fail("a confidence interval is the population's; set re.form = NA")
  x <- design$x[, names(fit$beta), drop = FALSE]
  least <- min(fit$df, Inf, na.rm = TRUE)
  reach <- qt(0.5 + level / 2, least) * sqrt(rowSums(x %*% fit$covariance * x))
  cbind(fit = score, lwr = score - reach, upr = score + reach)
}

# The intervals of new responses. For a binomial they are those of one trial.
prediction_ends <- function(fit, design, score, level, type) {
  if (length(design$terms) < length(fit$terms)) {
    fail("a prediction interval takes every random term; for a new group, give a new level")
  }
  if (type == "link" && !is_normal(fit)) fail("a prediction interval needs type = \"response\"")
  table <- c(design_table(fit, design), list("(trials)" = rep(1, length(score))))
  found <- suppressWarnings(
    ask("predict", interval = level, quantiles = list(), model = fit$model, tables = list(table))
  )
  ends <- as_frame(found$value)
  cbind(fit = fit$family$linkinv(score), lwr = ends$lower + 0 * score, upr = ends$upper + 0 * score)
}
