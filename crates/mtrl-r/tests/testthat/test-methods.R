# The methods against closed forms, and what is refused.

oats <- as.data.frame(nlme::Oats)
fit <- mtrl(yield ~ Variety * factor(nitro) + (1 | Block / Variety), oats)

test_that("a balanced split plot has the tests of its analysis of variance", {
  strata <- summary(aov(yield ~ Variety * factor(nitro) + Error(Block / Variety), oats))
  expected <- c(strata[[2]][[1]]$`F value`[1], strata[[3]][[1]]$`F value`[1:2])
  expect_equal(anova(fit)$`F value`, expected, tolerance = 1e-4)
  expect_equal(anova(fit)$DenDF, c(10, 45, 45), tolerance = 1e-2)
})

test_that("emmeans gives its means and their degrees of freedom", {
  skip_if_not_installed("emmeans")
  means <- suppressMessages(emmeans::emmeans(fit, "Variety"))
  expect_equal(summary(means)$emmean, c(tapply(oats$yield, oats$Variety, mean)), ignore_attr = TRUE)
  expect_equal(summary(pairs(means))$df, rep(10, 3), tolerance = 1e-2)
})

test_that("with no random term it is lm", {
  ours <- mtrl(yield ~ Variety + nitro, oats)
  theirs <- lm(yield ~ Variety + nitro, oats)
  expect_equal(coef(summary(ours))[, -3], coef(summary(theirs)), tolerance = 1e-6)
  expect_equal(confint(ours, "beta_"), confint(theirs), tolerance = 1e-6)
  for (interval in c("confidence", "prediction")) {
    same <- function(fit) predict(fit, oats[1:3, ], interval = interval)
    expect_equal(same(ours), same(theirs), tolerance = 2e-3)
  }
})

test_that("simulations have the model's variance", {
  draws <- as.matrix(simulate(fit, 400, seed = 1)) - predict(fit, re.form = NA)
  expect_equal(mean(draws^2), sum(as.data.frame(VarCorr(fit))$vcov), tolerance = 0.05)
})

test_that("a fit is shown, tidied and saved", {
  expect_output(print(summary(fit)), "Variety:Block +\\(Intercept\\) +106")
  expect_equal(tidy(fit, "fixed")$estimate, unname(fixef(fit)))
  expect_equal(tidy(fit, conf.int = TRUE)$group[13:15], c("Variety:Block", "Block", "Residual"))
  expect_equal(glance(fit)$REMLcrit, -2 * c(logLik(fit)))
  path <- tempfile(fileext = ".json")
  saveRDS(fit, path)
  expect_equal(anova(readRDS(path)), anova(fit))
  write_mtrl(fit, path)
  expect_equal(predict(read_mtrl(path), oats)$prediction, unname(fitted(fit)), tolerance = 1e-5)
  expect_warning(write_mtrl(update(fit, . ~ poly(nitro, 2) + (1 | Block)), path), "model matrix")
})

test_that("what is unsupported is named", {
  expect_error(update(fit, family = Gamma), "link inverse", class = "mtrl_error")
  expect_error(update(fit, devFunOnly = TRUE), "devFunOnly")
  expect_error(update(fit, I(-yield) ~ ., family = poisson), class = "mtrl_error")
  expect_error(anova(fit, update(fit, subset = nitro > 0), refit = FALSE), "same rows")
  expect_warning(update(fit, . ~ . + nitro), "nitro", class = "mtrl_warning")
})
