# Fits a stated model.

# nolint start: object_name_linter. The arguments are named as lme4's.
mtrl <- function(formula, data = NULL, family = gaussian(), REML = TRUE, subset, weights, na.action,
                 offset, contrasts = NULL, control = NULL, nAGQ = 1L, start = NULL, verbose = 0L,
                 ...) {
  # nolint end
  refuse_others("mtrl()", ...)
  call <- match.call()
  family <- as_family(family, parent.frame())
  formula <- as.formula(formula, parent.frame())
  if (length(formula) != 3) fail("the formula needs a response on its left")
  random <- random_terms(formula[[3]])
  fixed <- fixed_formula(formula, random, data)

  framing <- call[c(1, match(c("subset", "weights", "na.action", "offset"), names(call), 0))]
  framing[[1]] <- quote(stats::model.frame)
  framing$formula <- frame_formula(fixed, random)
  framing$data <- data
  framing$drop.unused.levels <- TRUE
  count <- NROW(eval(formula[[2]], data, environment(formula)))
  framing$row <- seq_len(count)
  frame <- eval(framing, parent.frame())
  whole <- with_offset(framing$formula, call$offset)
  variables <- raw_variables(whole, data, count, frame[["(row)"]])
  frame[["(row)"]] <- NULL
  if (nrow(frame) == 0 || anyNA(frame)) fail("the model needs rows with no missing value")

  fit <- structure(class = "mtrl", list(
    call = call, formula = formula, fixed = fixed, frame = frame, family = family,
    is_reml = REML && family$family == "gaussian", response = response_of(frame, family),
    variables = variables, home = parent.frame()
  ))
  design <- design_of(fixed, random, frame, contrasts)
  # As in lme4, the grouping with the most levels comes first.
  places <- order(-vapply(design$terms, function(term) nlevels(term$group), 0))
  design$terms <- design$terms[places]
  fit[c("random", "design", "contrasts")] <- list(random[places], design, contrasts_of(design))
  estimate(fit)
}

fixed_formula <- function(formula, random, data) {
  formula[[3]] <- or_else(fixed_part(formula[[3]]), 1)
  if (!"." %in% all.vars(formula)) {
    return(formula)
  }
  groups <- unlist(lapply(random, function(term) all.vars(term$group)))
  stats::formula(terms(formula, data = data[setdiff(names(data), groups)]))
}

# The variables that a formula names, on these of their `count` rows.
raw_variables <- function(formula, data, count, rows) {
  find <- function(name) {
    tryCatch(eval(as.name(name), data, environment(formula)), error = function(error) NULL)
  }
  values <- sapply(all.vars(formula), find, simplify = FALSE)
  is_column <- function(value) is.atomic(value) && is.null(dim(value)) && length(value) == count
  list2DF(lapply(Filter(is_column, values), `[`, rows))
}

# The table that Rust has for the rows of a `design`.
design_table <- function(fit, design) {
  columns <- setNames(design_columns(design), fit$labels)
  c(columns[!duplicated(fit$labels)], list("(offset)" = design$offset))
}

# The settings of a fit, and the columns and roles of its trials and weights.
fit_request <- function(fit, table, formula) {
  trials <- fit$response$trials
  weights <- fit$response$copies
  table <- c(table, without_nulls(list("(trials)" = trials, "(weights)" = weights)))
  roles <- list(
    formula = formula, task = "", keep_repeats = TRUE, literal = I(names(table)),
    trials = if (!is.null(trials)) "(trials)", weight = if (!is.null(weights)) "(weights)"
  )
  loss <- or_else(fit[["loss"]], loss_of(fit$family))
  settings <- list(loss = loss, method = if (fit$is_reml) "reml" else "ml")
  ask("fit", roles = without_nulls(roles), settings = settings, tables = list(table))
}

# Adds the estimates to a `fit` that has its design.
estimate <- function(fit) {
  design <- fit$design
  target <- setNames(list(fit$response$target), names(fit$frame)[1])
  labels <- native_names(c(target, design_columns(design)))
  fit$labels <- labels[-1]
  formula <- native_formula(labels[1], design, fit$labels, any(design$offset != 0))
  table <- c(setNames(target, labels[1]), design_table(fit, design))
  found <- ignoring_outliers(setdiff(labels, names(fit$frame)), fit_request(fit, table, formula))
  parts <- ask("parts", model = found$model)$value

  columns <- colnames(design$x)
  kept <- setdiff(seq_along(columns), unlist(parts$aliased) + 1)
  of_kept <- function(values) setNames(as.double(unlist(values))[kept], columns[kept])
  # A family's own parameters, such as the shape of a gamma, follow the coefficients.
  fit$n_inferred <- NROW(parts$covariance)
  covariance <- matrix(as.double(unlist(parts$covariance)), fit$n_inferred)
  covariance <- covariance[kept, kept, drop = FALSE]
  dimnames(covariance) <- list(columns[kept], columns[kept])
  fit[c("model", "inspection", "beta", "df", "p_values", "covariance", "terms")] <- list(
    found$model, found$value, of_kept(parts$coefficients), of_kept(parts$df),
    of_kept(parts$p_values), covariance, Map(term_estimates, design$terms, parts$terms)
  )
  fit$by_laplace <- parts$by_laplace
  fit
}

# A far value in one of the columns that R `derived`, such as a contrast, is no slip in the data.
ignoring_outliers <- function(derived, fitting) {
  withCallingHandlers(fitting, mtrl_warning = function(notice) {
    column <- sub(".*, column `(.*)`: \\S+ is far from .*", "\\1", conditionMessage(notice))
    if (column %in% derived) invokeRestart("muffleWarning")
  })
}

term_estimates <- function(term, found) {
  effects <- colnames(term$z)
  rows <- match(levels(term$group), found$levels)
  by_level <- function(values) {
    structure(values[rows, , drop = FALSE], dimnames = list(levels(term$group), effects))
  }
  list(
    name = term$name,
    covariance = structure(found$covariance, dimnames = list(effects, effects)),
    intervals = found$intervals,
    modes = by_level(found$modes),
    errors = by_level(found$errors)
  )
}

# nolint start: object_name_linter. The argument is named as in stats.
update.mtrl <- function(object, formula., ..., evaluate = TRUE) {
  # nolint end
  call <- object$call
  call$formula <- object$formula
  if (!missing(formula.)) call$formula <- update.formula(object$formula, formula.)
  changes <- match.call(expand.dots = FALSE)$...
  call <- as.list(call)
  for (name in names(changes)) call[[name]] <- changes[[name]]
  call <- as.call(call)
  if (!evaluate) {
    return(call)
  }
  eval(call, list2env(home_values(object, changes), parent = parent.frame()))
}

# What the arguments that outlast some `changes` refer to, where the model was fitted.
home_values <- function(fit, changes) {
  lasting <- setdiff(c("data", "family", "REML", "na.action", "contrasts"), names(changes))
  names_in <- function(arguments) as.character(unlist(lapply(arguments, all.vars)))
  needed <- setdiff(names_in(as.list(fit$call)[lasting]), names_in(changes))
  without_nulls(sapply(needed, get0, envir = fit$home, simplify = FALSE))
}
