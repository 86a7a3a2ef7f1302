# Fits one stated model with its tests, and prints the least CPU seconds and the log likelihood.
# Usage: Rscript stated.R ROWS.csv LOSS FORMULA
arguments <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(lmerTest))
rows <- read.csv(arguments[1], stringsAsFactors = TRUE)
formula <- as.formula(paste(arguments[-(1:2)], collapse = " "))
for (name in unlist(lapply(findbars(formula), function(bar) all.vars(bar[[3]])))) {
  rows[[name]] <- factor(rows[[name]])
}

fit_study <- function() {
  fit <- switch(arguments[2],
    squared = lmer(formula, rows),
    poisson = glmer(formula, rows, poisson),
    "negative-binomial" = glmer.nb(formula, rows),
    glmer(formula, rows, binomial)
  )
  summary(fit)
  anova(fit)
  fit
}

seconds <- c()
while (sum(seconds) < 1) {
  times <- system.time(fit <- suppressMessages(suppressWarnings(fit_study())))
  seconds <- c(seconds, times[["user.self"]] + times[["sys.self"]])
}
cat(min(seconds), format(as.numeric(logLik(fit)), digits = 12), "\n")
