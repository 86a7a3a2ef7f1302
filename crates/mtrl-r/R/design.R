# From a model frame to matrices, and from those to a table and a formula for Rust.

# The matrices of the rows of `frame`. With `contrasts`, they are coded as in training.
design_of <- function(fixed, random, frame, contrasts = NULL) {
  matrix_of <- function(formula) {
    used <- vapply(as.list(attr(terms(formula), "variables"))[-1], variable_name, "")
    own <- contrasts[names(contrasts) %in% used]
    model.matrix(formula, frame, contrasts.arg = if (length(own) > 0) own)
  }
  of_term <- function(term) {
    list(
      name = deparse1(term$group),
      z = matrix_of(as_formula(term$effects, environment(fixed))),
      group = grouping_factor(term$group, frame)
    )
  }
  list(
    x = matrix_of(delete.response(terms(fixed))),
    terms = lapply(random, of_term),
    offset = or_else(model.offset(frame), numeric(nrow(frame)))
  )
}

# The contrasts that the matrices of a `design` were made with.
contrasts_of <- function(design) {
  matrices <- c(list(design$x), lapply(design$terms, `[[`, "z"))
  found <- do.call(c, lapply(matrices, attr, "contrasts"))
  found[!duplicated(names(found))]
}

# Every column of a `design` by name, each once, in the order in which `native_formula` takes them.
design_columns <- function(design) {
  of_matrix <- function(matrix) {
    kept <- setdiff(seq_len(ncol(matrix)), match("(Intercept)", colnames(matrix)))
    setNames(lapply(kept, function(j) unname(matrix[, j])), colnames(matrix)[kept])
  }
  of_term <- function(term) c(of_matrix(term$z), setNames(list(term$group), term$name))
  c(of_matrix(design$x), do.call(c, lapply(design$terms, of_term)))
}

# Names for some `columns` in Rust. Two share one only if they are the same column.
native_names <- function(columns) {
  labels <- gsub("`", "", names(columns), fixed = TRUE)
  original <- function(j) {
    Find(function(k) identical(columns[[k]], columns[[j]]), which(labels == labels[j]))
  }
  originals <- vapply(seq_along(columns), original, 0L)
  make.unique(labels[unique(originals)])[match(originals, unique(originals))]
}

# The formula of a `design` whose columns have these `labels`.
native_formula <- function(target, design, labels, offset) {
  taken <- 0
  take <- function(count) {
    taken <<- taken + count
    sprintf("`%s`", labels[taken - count + seq_len(count)])
  }
  of_matrix <- function(matrix) {
    intercept <- as.integer("(Intercept)" %in% colnames(matrix))
    paste(c(intercept, take(ncol(matrix) - intercept)), collapse = " + ")
  }
  fixed <- of_matrix(design$x)
  of_term <- function(term) {
    effects <- of_matrix(term$z)
    sprintf("(%s | %s)", effects, take(1))
  }
  parts <- c(fixed, vapply(design$terms, of_term, ""), if (offset) "offset(`(offset)`)")
  sprintf("`%s` ~ %s", target, paste(parts, collapse = " + "))
}

# The score of each row of a `design`, from the fixed effects and from the random terms at `places`.
linear_predictor <- function(fit, design, places = seq_along(fit$terms)) {
  score <- drop(design$x[, names(fit$beta), drop = FALSE] %*% fit$beta) + design$offset
  for (k in seq_along(places)) {
    term <- design$terms[[k]]
    modes <- fit$terms[[places[k]]]$modes
    rows <- match(as.character(term$group), rownames(modes), nomatch = nrow(modes) + 1)
    score <- score + rowSums(term$z * rbind(modes, 0)[rows, , drop = FALSE])
  }
  setNames(score, rownames(design$x))
}
