# Models that work on a table's own columns, as the command's do.

single_roles <- c(
  "time", "group", "weight", "exposure", "trials", "frequency", "positive", "formula",
  "zeros_formula", "keep_repeats"
)
listed_roles <- c("features", "ignore", "categorical", "order", "missing", "literal")

mtrl_auto <- function(data, task = NULL, target = NULL, ..., model = NULL, neighbours = NULL) {
  given <- without_nulls(list(...))
  if (length(given) > 0 && (anyNA(names(given)) || !all(nzchar(names(given))))) {
    fail("the arguments after target need names")
  }
  given <- lapply(given, function(own) if (inherits(own, "formula")) deparse1(own) else own)
  is_listed <- names(given) %in% c(listed_roles, "slopes")
  given[is_listed] <- lapply(given[is_listed], function(own) I(as.character(own)))
  is_role <- names(given) %in% c(single_roles, listed_roles)
  is_stated <- "formula" %in% names(given)
  roles <- c(list(task = or_else(task, if (is_stated) ""), target = target), given[is_role])
  settings <- c(list(model = or_else(model, if (!is_stated) "auto")), given[!is_role])
  request <- list(roles = without_nulls(roles), settings = without_nulls(settings))
  tables <- list(as.data.frame(data))
  if (!is.null(neighbours)) tables[[2]] <- as.data.frame(neighbours)
  found <- ask("fit", roles = request$roles, settings = request$settings, tables = tables)
  as_model(found, c(request, list(edges = tables[-1])))
}

# `request` is what was asked of the fit, if that is known.
as_model <- function(found, request = NULL) {
  model <- list(model = found$model, inspection = found$value, request = request)
  structure(model, class = "mtrl_model")
}

print.mtrl_model <- function(x, ...) {
  cat(ask("inspect", model = x$model)$value, "\n", sep = "")
  invisible(x)
}

summary.mtrl_model <- function(object, ...) object$inspection

fixef.mtrl_model <- function(object, ...) { # nolint: object_name_linter.
  effects <- object$inspection$effects
  if (is.null(effects)) fail("this model has no effects; fit model = \"hierarchical\"")
  setNames(vapply(effects, `[[`, 0, "estimate"), vapply(effects, `[[`, "", "feature"))
}

predict.mtrl_model <- function(object, newdata, interval = NULL, quantiles = NULL, ...) {
  refuse_others("predict()", ...)
  if (missing(newdata)) fail("the model keeps no rows, so predict() needs newdata")
  newdata <- as.data.frame(newdata)
  found <- as_frame(ask("predict",
    interval = interval, quantiles = as.list(quantiles),
    model = object$model, tables = list(newdata)
  )$value)
  tasks <- object$inspection$columns$targets
  if (is.null(tasks)) {
    return(found)
  }
  cbind(row = rep(seq_len(nrow(newdata)), each = length(tasks)), task = tasks, found)
}

update.mtrl_model <- function(object, newdata, ...) {
  refuse_others("update()", ...)
  found <- ask("update", model = object$model, tables = list(as.data.frame(newdata)))
  as_model(found, object$request)
}

forecast.mtrl_model <- function(object, horizon, interval = NULL, quantiles = NULL, ...) {
  refuse_others("forecast()", ...)
  found <- ask("forecast",
    horizon = horizon, interval = interval, quantiles = as.list(quantiles), model = object$model
  )$value
  frame <- as_frame(found$columns)
  if (found$are_dates) {
    moments <- .POSIXct(round(86400 * frame[[2]]), "UTC")
    frame[[2]] <- if (all(frame[[2]] %% 1 == 0)) as.Date(moments) else moments
  }
  frame
}

evaluate.mtrl_model <- function(x, data, folds = 3, ...) {
  refuse_others("evaluate()", ...)
  request <- x$request
  if (is.null(request)) fail("evaluate() needs a model that mtrl_auto() fitted")
  found <- ask("evaluate",
    roles = request$roles, settings = request$settings, folds = folds,
    tables = c(list(as.data.frame(data)), request$edges)
  )$value
  structure(found$result, text = found$text, class = "mtrl_evaluation")
}

print.mtrl_evaluation <- function(x, ...) {
  cat(attr(x, "text"), "\n", sep = "")
  invisible(x)
}
