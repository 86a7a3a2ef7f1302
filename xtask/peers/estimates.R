# Fits one study with lmerTest, lme4, glmmTMB or ordinal, and prints its results as JSON under mtrl's names.
# Usage: Rscript estimates.R DATA.csv LOSS METHOD FORMULA [OF [BY [SLOPE]]]
arguments <- commandArgs(trailingOnly = TRUE)
suppressMessages({
  library(lmerTest)
  library(emmeans)
})
loss <- arguments[2]
formula <- as.formula(arguments[4])
as_factor <- function(x) factor(x, levels = unique(x[order(tolower(x))]))
rows <- read.csv(arguments[1])
rows[] <- lapply(rows, function(x) if (is.character(x)) as_factor(x) else x)
# In a grouping such as a:b, R takes numbers for a range.
for (name in unlist(lapply(findbars(formula), function(bar) all.vars(bar[[3]])))) {
  if (!name %in% all.vars(nobars(formula))) rows[[name]] <- factor(rows[[name]])
}

bars <- findbars(formula)
has_one_effect <- length(bars) == 1 && identical(bars[[1]][[2]], 1)
points <- if (has_one_effect) 25 else 1
is_reml <- arguments[3] == "reml"
peer <- if (grepl("rr(", arguments[4], fixed = TRUE)) "rr" else loss
fit_study <- function() {
  if (loss == "ordinal") {
    target <- all.vars(formula)[1]
    rows[[target]] <- factor(rows[[target]], ordered = TRUE)
  }
  switch(peer,
    squared = lmer(formula, rows, REML = is_reml),
    logistic = ,
    binomial = glmer(formula, rows, binomial, nAGQ = points),
    poisson = glmer(formula, rows, poisson),
    ordinal = ordinal::clmm(formula, data = rows, nAGQ = points),
    rr = glmmTMB::glmmTMB(formula, rows, REML = is_reml),
    "negative-binomial" = glmmTMB::glmmTMB(formula, rows, glmmTMB::nbinom2),
    "beta-binomial" = glmmTMB::glmmTMB(formula, rows, glmmTMB::betabinomial)
  )
}
seconds <- system.time({
  fit <- suppressMessages(fit_study())
  table <- coef(summary(fit))
  tests <- if (peer == "squared") suppressMessages(anova(fit))
})[["elapsed"]]

is_tmb <- inherits(fit, "glmmTMB")
if (is_tmb) table <- table$cond
covariances <- if (is_tmb) VarCorr(fit)$cond else VarCorr(fit)
rename <- function(names) sub("(Intercept)", "intercept", names, fixed = TRUE)
deviations <- function(place) {
  data.frame(
    group = sub("[.][0-9]+$", "", gsub("[()]", "", names(covariances)[place])),
    effect = rename(rownames(covariances[[place]])),
    sd = sqrt(diag(covariances[[place]]))
  )
}
results <- list(
  seconds = seconds,
  effects = data.frame(
    feature = rename(rownames(table)), estimate = table[, 1], standard_error = table[, 2],
    df = if (peer == "squared") table[, "df"] else NA
  ),
  terms = if (NROW(tests) > 0) {
    data.frame(term = rownames(tests), statistic = tests[["F value"]], df_error = tests$DenDF)
  },
  random = do.call(rbind, lapply(seq_along(covariances), deviations)),
  noise_sd = if (loss == "squared") sigma(fit),
  # With quadrature, lme4 leaves out the constants of a binomial likelihood.
  log_likelihood = if (loss != "binomial" || points == 1) as.numeric(logLik(fit))
)
if (length(arguments) > 4) {
  by <- if (!is.na(arguments[6]) && arguments[6] != "") arguments[6]
  emm_options(lmer.df = "satterthwaite", lmerTest.limit = 1e6)
  grid <- suppressMessages(if (is.na(arguments[7])) {
    emmeans(fit, arguments[5], by = by, data = rows)
  } else {
    emtrends(fit, arguments[5], by = by, var = arguments[7], data = rows)
  })
  means <- summary(grid)
  pairs <- summary(pairs(grid))
  results$means <- data.frame(estimate = means[[attr(means, "estName")]], standard_error = means$SE)
  results$contrasts <- data.frame(
    estimate = pairs$estimate, standard_error = pairs$SE, p_value = pairs$p.value
  )
}
cat(jsonlite::toJSON(Filter(Negate(is.null), results), auto_unbox = TRUE, digits = NA, na = "null"))
