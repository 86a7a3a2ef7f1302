# Fits one study with lmerTest, lme4, glmmTMB or ordinal, and prints its results as JSON under mtrl's names.
# Usage: Rscript estimates.R DATA.csv LOSS METHOD FORMULA ZEROS hurdle|inflation [OF [BY [SLOPE]]]
arguments <- commandArgs(trailingOnly = TRUE)
suppressMessages({
  library(lmerTest)
  library(emmeans)
})
loss <- arguments[2]
has_process <- grepl("ar1(", arguments[4], fixed = TRUE)
formula <- as.formula(sub("ar1(t |", "ar1(0 + factor(t) |", arguments[4], fixed = TRUE))
zeros <- as.formula(arguments[5])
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
needs_tmb <- grepl("rr(", arguments[4], fixed = TRUE) || has_process || arguments[5] != "~ 0"
peer <- if (needs_tmb) "tmb" else loss
tmb_family <- function() {
  switch(loss,
    squared = gaussian(),
    poisson = poisson(),
    gamma = Gamma("log"),
    tweedie = glmmTMB::tweedie(),
    beta = glmmTMB::beta_family(),
    "beta-binomial" = glmmTMB::betabinomial(),
    if (arguments[6] == "hurdle") glmmTMB::truncated_nbinom2() else glmmTMB::nbinom2()
  )
}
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
    glmmTMB::glmmTMB(formula, rows, tmb_family(), ziformula = zeros, REML = is_reml)
  )
}
seconds <- system.time({
  fit <- suppressMessages(fit_study())
  table <- coef(summary(fit))
  tests <- if (peer == "squared") suppressMessages(anova(fit))
})[["elapsed"]]

is_tmb <- inherits(fit, "glmmTMB")
of_zeros <- if (is_tmb) table$zi
if (is_tmb) table <- table$cond
covariances <- if (is_tmb) VarCorr(fit)$cond else VarCorr(fit)
rename <- function(names) sub("(Intercept)", "intercept", names, fixed = TRUE)
deviations <- function(place) {
  data.frame(
    group = sub("[.][0-9]+$", "", gsub("[()]", "", names(covariances)[place])),
    effect = if (has_process) "ar1(t)" else rename(rownames(covariances[[place]])),
    sd = sqrt(diag(covariances[[place]]))
  )
}
results <- list(
  seconds = seconds,
  effects = data.frame(
    feature = rename(rownames(table)), estimate = table[, 1], standard_error = table[, 2],
    df = if (peer == "squared") table[, "df"] else NA
  ),
  zero_effects = if (!is.null(of_zeros)) {
    data.frame(feature = rename(rownames(of_zeros)), estimate = of_zeros[, 1], standard_error = of_zeros[, 2])
  },
  phi = if (has_process) attr(covariances[[1]], "correlation")[1, 2],
  terms = if (NROW(tests) > 0) {
    data.frame(term = rownames(tests), statistic = tests[["F value"]], df_error = tests$DenDF)
  },
  random = do.call(rbind, lapply(seq_along(covariances), deviations)),
  noise_sd = if (loss == "squared") sigma(fit),
  # With quadrature, lme4 leaves out the constants of a binomial likelihood.
  log_likelihood = if (loss != "binomial" || points == 1) as.numeric(logLik(fit))
)
if (length(arguments) > 6) {
  by <- if (!is.na(arguments[8]) && arguments[8] != "") arguments[8]
  emm_options(lmer.df = "satterthwaite", lmerTest.limit = 1e6)
  grid <- suppressMessages(if (is.na(arguments[9])) {
    emmeans(fit, arguments[7], by = by, data = rows)
  } else {
    emtrends(fit, arguments[7], by = by, var = arguments[9], data = rows)
  })
  means <- summary(grid)
  pairs <- summary(pairs(grid))
  results$means <- data.frame(estimate = means[[attr(means, "estName")]], standard_error = means$SE)
  results$contrasts <- data.frame(
    estimate = pairs$estimate, standard_error = pairs$SE, p_value = pairs$p.value
  )
}
cat(jsonlite::toJSON(Filter(Negate(is.null), results), auto_unbox = TRUE, digits = NA, na = "null"))
