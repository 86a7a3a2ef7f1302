# Fits a mixed model, and prints the seconds that the fit took and its score on the test rows.
# Usage: Rscript mixed_model.R lme4|glmmTMB TRAIN.csv TEST.csv
arguments <- commandArgs(trailingOnly = TRUE)
train <- read.csv(arguments[2], stringsAsFactors = TRUE)
test <- read.csv(arguments[3], stringsAsFactors = TRUE)
features <- setdiff(names(train), c("task", "y"))
binary <- length(unique(train$y)) == 2
suppressMessages(library(arguments[1], character.only = TRUE))

for (name in features[sapply(train[features], is.numeric)]) {
  centre <- mean(train[[name]])
  spread <- max(sd(train[[name]]), 1e-12)
  train[[name]] <- (train[[name]] - centre) / spread
  test[[name]] <- (test[[name]] - centre) / spread
}

terms <- paste(features, collapse = " + ")
seconds <- system.time(suppressMessages(suppressWarnings(
  fit <- if (arguments[1] == "glmmTMB") {
    glmmTMB(as.formula(sprintf("y ~ %s + rr(0 + %s | task, d = 5)", terms, terms)), train)
  } else {
    # lme4's quickest settings: no check of derivatives, and fixed effects in the inner loop.
    formula <- as.formula(sprintf("y ~ %s + (1 + %s || task)", terms, terms))
    if (binary) {
      control <- glmerControl(optimizer = "nloptwrap", calc.derivs = FALSE)
      glmer(formula, train, family = binomial, nAGQ = 0, control = control)
    } else {
      lmer(formula, train, control = lmerControl(calc.derivs = FALSE))
    }
  }
)))[["elapsed"]]

scores <- suppressWarnings(predict(fit, test, allow.new.levels = TRUE))
auc <- function(rows) {
  positive <- test$y[rows] == max(train$y)
  ranks <- rank(scores[rows])
  (mean(ranks[positive]) - (sum(positive) + 1) / 2) / sum(!positive)
}
score <- if (binary) {
  mean(sapply(split(seq_len(nrow(test)), test$task), auc), na.rm = TRUE)
} else {
  mean((scores - test$y)^2) / mean((test$y - mean(test$y))^2)
}
cat(seconds, score, "\n")
