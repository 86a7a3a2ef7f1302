# Fits lme4's model of one study, and prints the numbers that are named.
# Usage: Rscript estimates.R DATA.csv gaussian|binomial|poisson FORMULA NAME...
# A name is `noise`, or `estimate`, `error` or `sd`, a colon, and an effect or a variance component.
arguments <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(lme4))
rows <- read.csv(arguments[1], stringsAsFactors = TRUE)
formula <- as.formula(arguments[3])
fit <- if (arguments[2] == "gaussian") lmer(formula, rows) else glmer(formula, rows, arguments[2])

effects <- coef(summary(fit))
deviations <- unlist(lapply(VarCorr(fit), attr, "stddev"))
for (parts in strsplit(arguments[-(1:3)], ":")) {
  cat(switch(parts[1],
    estimate = effects[parts[2], 1],
    error = effects[parts[2], 2],
    sd = deviations[[parts[2]]],
    noise = sigma(fit)
  ), "")
}
