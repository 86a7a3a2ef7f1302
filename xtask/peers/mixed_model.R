# Fits a mixed model, and prints the fit's CPU seconds and its score on the test rows.
# Usage: Rscript mixed_model.R lme4|glmmTMB FORMULA TRAIN.csv TEST.csv
# FORMULA is R's, or one of the names below, which use every column beside task and y.
arguments <- commandArgs(trailingOnly = TRUE)
train <- read.csv(arguments[3], stringsAsFactors = TRUE)
test <- read.csv(arguments[4], stringsAsFactors = TRUE)
suppressMessages(library(arguments[1], character.only = TRUE))

terms <- paste(setdiff(names(train), c("task", "y")), collapse = " + ")
formula <- as.formula(switch(arguments[2],
  slopes = sprintf("y ~ %s + (1 + %s || task)", terms, terms),
  factors = sprintf("y ~ %s + rr(0 + %s | task, d = 5)", terms, terms),
  counts = sprintf("y ~ %s + (1 | task)", terms),
  arguments[2]
))
features <- all.vars(lme4::nobars(formula)[[3]])
y <- test[[all.vars(formula)[1]]]
binary <- length(unique(y)) == 2
counts <- arguments[2] == "counts"

for (name in features[sapply(train[features], is.numeric)]) {
  centre <- mean(train[[name]])
  spread <- max(sd(train[[name]]), 1e-12)
  train[[name]] <- (train[[name]] - centre) / spread
  test[[name]] <- (test[[name]] - centre) / spread
}

times <- system.time(suppressMessages(suppressWarnings(
  fit <- if (arguments[1] == "glmmTMB") {
    glmmTMB(formula, train, family = if (counts) nbinom2 else gaussian)
  } else if (binary) {
    # lme4's quickest settings: no check of derivatives, and fixed effects in the inner loop.
    control <- glmerControl(optimizer = "nloptwrap", calc.derivs = FALSE)
    glmer(formula, train, family = binomial, nAGQ = 0, control = control)
  } else {
    lmer(formula, train, control = lmerControl(calc.derivs = FALSE))
  }
)))

scores <- suppressWarnings(predict(fit, test, allow.new.levels = TRUE))
auc <- function(rows) {
  positive <- y[rows] == max(y)
  ranks <- rank(scores[rows])
  (mean(ranks[positive]) - (sum(positive) + 1) / 2) / sum(!positive)
}
score <- if (binary) {
  mean(sapply(split(seq_len(nrow(test)), test$task), auc), na.rm = TRUE)
} else if (counts) {
  mean(poisson()$dev.resids(y, exp(scores), 1))
} else {
  mean((scores - y)^2) / mean((y - mean(y))^2)
}
cat(times[["user.self"]] + times[["sys.self"]], score, "\n")
