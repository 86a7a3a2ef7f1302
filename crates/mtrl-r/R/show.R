# Printing and plotting a stated model.

print.mtrl <- function(x, digits = max(3, getOption("digits") - 3), ...) {
  print_overview(x, digits, "Std.Dev.")
  if (length(x$beta) > 0) print(x$beta, digits = digits)
  invisible(x)
}

summary.mtrl <- function(object, ...) {
  structure(class = "mtrl_summary", list(
    fit = object, call = object$call, coefficients = coefficient_table(object),
    varcor = VarCorr(object), sigma = sigma(object), logLik = logLik(object), vcov = vcov(object),
    ngrps = group_sizes(object), AICtab = criteria(object),
    residuals = residuals(object, "pearson", scaled = TRUE)
  ))
}

print.mtrl_summary <- function(x, digits = max(3, getOption("digits") - 3), ...) {
  print_overview(x$fit, digits, c("Variance", "Std.Dev."))
  table <- x$coefficients
  if (nrow(table) > 0) printCoefmat(table, digits, cs.ind = 1:2, tst.ind = ncol(table) - 1)
  invisible(x)
}

criteria <- function(fit) {
  c(AIC = AIC(fit), BIC = BIC(fit), logLik = c(logLik(fit)), df.resid = df.residual(fit))
}

# All that comes before the fixed effects.
print_overview <- function(fit, digits, components) {
  cat("Mixed model fitted by ", if (fit$is_reml) "REML" else "maximum likelihood", "\n", sep = "")
  cat(" Family: ", fit$family$family, " (", fit$family$link, ")\n", sep = "")
  cat("Formula: ", deparse1(fit$formula), "\n\n", sep = "")
  print(round(criteria(fit), 1))
  if (!fit$inspection$converged) cat("The fit did NOT converge.\n")
  if (isTRUE(fit$inspection$singular)) cat("The fit is singular.\n")
  if (length(fit$terms) > 0 || is_normal(fit)) {
    cat("\nRandom effects:\n")
    print(VarCorr(fit), digits = digits, comp = components)
  }
  sizes <- group_sizes(fit)
  cat("Number of obs: ", nobs(fit), sprintf("; %s, %d levels", names(sizes), sizes), sep = "")
  cat("\n\nFixed effects:", if (length(fit$beta) == 0) " none", "\n", sep = "")
}

print.mtrl_varcorr <- function(x, digits = max(3, getOption("digits") - 2), comp = "Std.Dev.",
                               ...) {
  comp <- match.arg(comp, c("Variance", "Std.Dev."), several.ok = TRUE)
  rows <- as.data.frame(x)
  rows <- rows[is.na(rows$var2), ]
  of_term <- function(covariance) {
    correlations <- attr(covariance, "correlation")
    of_row <- function(i) paste(sprintf("%5.2f", correlations[i, seq_len(i - 1)]), collapse = " ")
    vapply(seq_len(nrow(covariance)), of_row, "")
  }
  table <- cbind(
    Groups = ifelse(duplicated(rows$grp), "", rows$grp),
    Name = ifelse(is.na(rows$var1), "", rows$var1),
    Variance = format(rows$vcov, digits = digits),
    Std.Dev. = format(rows$sdcor, digits = digits),
    Corr = c(unlist(lapply(x, of_term)), if (attr(x, "useSc")) "")
  )
  rownames(table) <- rep("", nrow(table))
  shown <- c("Groups", "Name", comp, if (any(table[, "Corr"] != "")) "Corr")
  print(table[, shown, drop = FALSE], quote = FALSE)
  invisible(x)
}

print.mtrl_ranef <- function(x, ...) {
  print(unclass(x), ...)
  invisible(x)
}

plot.mtrl <- function(x, y, xlab = "fitted value", ylab = "Pearson residual", type = "p", ...) {
  if (!missing(y)) fail("plot() does not support a formula; plot fitted() and residuals() yourself")
  unknown <- setdiff(type, c("p", "smooth"))
  if (length(unknown) > 0) fail("plot() does not support the type ", toString(unknown))
  points <- na.omit(cbind(fitted(x), residuals(x, "pearson")))
  plot(points, xlab = xlab, ylab = ylab, type = if ("p" %in% type) "p" else "n", ...)
  if ("smooth" %in% type) graphics::lines(lowess(points))
  graphics::abline(h = 0, lty = 2)
  invisible(x)
}
