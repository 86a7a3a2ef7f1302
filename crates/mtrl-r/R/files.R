# The command's model files.

read_mtrl <- function(path) as_model(ask("read", path = path.expand(path)))

write_mtrl <- function(object, path) {
  if (!inherits(object, c("mtrl", "mtrl_model"))) fail("write_mtrl() needs a model of mtrl")
  model <- if (inherits(object, "mtrl")) on_own_columns(object) else object$model
  ask("write", path = path.expand(path), model = model)
  invisible(path)
}

# A stated model as the command would fit it, which reads the table's own columns. If the command
# would state another model, as for poly(), it is the one that reads those of R's model matrix.
on_own_columns <- function(fit) {
  twin <- fit
  if (is.matrix(model.response(fit$frame))) {
    twin$response$trials <- NULL
  } else if (loss_of(fit$family) == "binomial" && length(unique(fit$response$y)) == 2) {
    twin$response$trials <- NULL
    twin$loss <- "logistic"
  }
  found <- fit_own_columns(twin)
  if (!is.null(found) && is_same_model(fit, twin, found)) {
    return(found$model)
  }
  warning(
    "the command cannot build this model's columns, so the file reads those of the model matrix: ",
    toString(unique(fit$labels)),
    call. = FALSE
  )
  fit$model
}

# The command's fit of the formula, or NULL if it has none.
fit_own_columns <- function(fit) {
  formula <- with_offset(fit$formula, fit$call$offset)
  table <- as.list(fit$variables)
  tryCatch(
    suppressMessages(suppressWarnings(fit_request(fit, table, deparse1(formula)))),
    mtrl_error = function(error) NULL
  )
}

# REML's likelihood depends on the contrasts, so the plain likelihood has the last word.
is_same_model <- function(fit, twin, found) {
  likelihoods <- c(found$value$log_likelihood, fit$inspection$log_likelihood)
  is_same <- length(likelihoods) == 2 && abs(diff(likelihoods)) < 1e-3
  if (is_same || !fit$is_reml) {
    return(is_same)
  }
  twin$is_reml <- FALSE
  is_same_model(suppressMessages(suppressWarnings(by_likelihood(fit))), twin, fit_own_columns(twin))
}
