# Splits a formula into its fixed part and its random terms.

is_call_to <- function(expression, names) {
  is.call(expression) && is.name(expression[[1]]) && as.character(expression[[1]]) %in% names
}

is_bar <- function(expression) {
  if (is_call_to(expression, "(")) is_bar(expression[[2]]) else is_call_to(expression, c("|", "||"))
}

as_formula <- function(right, environment) as.formula(call("~", right), environment)

# The right side without its random terms, or NULL if nothing else is left.
fixed_part <- function(right) {
  if (is_bar(right)) {
    return(NULL)
  }
  if (is_call_to(right, c("ar1", "rr", "cs", "us", "diag", "toep", "ou"))) {
    fail("mtrl() does not support ", deparse1(right), "; mtrl_auto(formula = ) takes ar1 and rr")
  }
  if (!is_call_to(right, c("+", "-")) || length(right) != 3) {
    return(right)
  }
  sides <- without_nulls(lapply(as.list(right)[-1], fixed_part))
  if (length(sides) == 1 && is_call_to(right, "+")) {
    return(sides[[1]])
  }
  if (length(sides) > 0) as.call(c(right[[1]], unname(sides)))
}

# Each random term as its `effects` and its `group`, both unevaluated.
random_terms <- function(right) {
  if (is_call_to(right, c("+", "-", "("))) {
    return(do.call(c, lapply(as.list(right)[-1], random_terms)))
  }
  if (!is_bar(right)) {
    return(list())
  }
  effects <- if (is_call_to(right, "||")) uncorrelated(right[[2]]) else list(right[[2]])
  of_group <- function(group) lapply(effects, function(own) list(effects = own, group = group))
  do.call(c, lapply(nested_groups(right[[3]]), of_group))
}

uncorrelated <- function(effects) {
  found <- terms(as_formula(effects, baseenv()))
  alone <- function(label) call("+", 0, str2lang(label))
  c(if (attr(found, "intercept") == 1) list(1), lapply(attr(found, "term.labels"), alone))
}

# g/h is g, and h within g.
nested_groups <- function(group) {
  if (is_call_to(group, "(")) {
    return(nested_groups(group[[2]]))
  }
  if (!is_call_to(group, "/")) {
    return(list(group))
  }
  outer <- nested_groups(group[[2]])
  c(call(":", group[[3]], outer[[1]]), outer)
}

group_parts <- function(group) {
  if (!is_call_to(group, c(":", "("))) {
    return(list(group))
  }
  do.call(c, lapply(as.list(group)[-1], group_parts))
}

# A formula with every variable of the model, for its frame.
frame_formula <- function(fixed, random) {
  of_term <- function(term) c(term$effects, group_parts(term$group))
  add <- function(sum, part) call("+", sum, call("(", part))
  fixed[[3]] <- Reduce(add, do.call(c, lapply(random, of_term)), fixed[[3]])
  fixed
}

# Moves the argument `offset`, unevaluated, into a formula.
with_offset <- function(formula, offset) {
  if (is.language(offset)) formula[[3]] <- call("+", formula[[3]], call("offset", offset))
  formula
}

# The name that model.frame gives the column of a variable.
variable_name <- function(expression) deparse1(expression, backtick = !is.name(expression))

# Each row's level of a grouping, in the order of the levels of its parts.
grouping_factor <- function(group, frame) {
  parts <- lapply(group_parts(group), function(part) factor(frame[[variable_name(part)]]))
  labels <- do.call(paste, c(parts, sep = ":"))
  labels[Reduce(`|`, lapply(parts, is.na))] <- NA
  factor(labels, unique(labels[do.call(order, parts)]))
}
