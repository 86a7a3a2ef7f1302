# What scripts written for lme4 do with a fit.

skip_if_not_installed("lme4")
sleep <- lme4::sleepstudy
ours <- mtrl(Reaction ~ Days + (Days | Subject), sleep)
theirs <- lme4::lmer(Reaction ~ Days + (Days | Subject), sleep)

same <- function(extract, a = ours, b = theirs) {
  expect_equal(extract(a), extract(b), tolerance = 5e-3)
}

test_that("a gamma model is fitted and tested", {
  fit <- mtrl(Reaction ~ Days + (1 | Subject), sleep, Gamma("log"))
  expect_equal(anova(fit)$Chisq, coef(summary(fit))["Days", "z value"]^2)
  expect_equal(sigma(fit), sd(residuals(fit, "pearson")), tolerance = 0.1)
  plain <- update(fit, . ~ Days)
  same(coef, plain, glm(Reaction ~ Days, Gamma("log"), sleep))
})

test_that("a model needs no fixed effect", {
  formula <- I(Reaction - 300) ~ 0 + (1 | Subject)
  fit <- mtrl(formula, sleep)
  same(fitted, fit, lme4::lmer(formula, sleep))
  expect_output(print(summary(fit)), "Fixed effects: none")
  expect_equal(c(nrow(anova(fit)), nrow(tidy(fit)), nrow(confint(fit))), c(0, 2, 2))
})

test_that("a response may be logical or named", {
  expect_equal(coef(mtrl(Days > 4 ~ 1, sleep)), c("(Intercept)" = 0.5))
  y <- setNames(sleep$Reaction, paste0("row", 1:180))
  x <- sleep$Days
  expect_equal(mtrl(y ~ x, subset = x > 0)$variables$x, x[x > 0])
})

test_that("update finds the arguments where the model was fitted", {
  fit_to <- function(data, kind) mtrl(Reaction ~ Days + (1 | Subject), data, kind)
  fit <- fit_to(sleep[1:50, ], gaussian)
  expect_equal(nobs(update(update(fit, . ~ . - Days), weights = NULL)), 50)
  data <- sleep[1:70, ]
  expect_equal(c(nobs(update(fit)), nobs(update(fit, data = data))), c(50, 70))
})

test_that("contrasts draw no warning, and do not keep a model from its file", {
  cake <- lme4::cake
  fit <- expect_no_warning(mtrl(angle ~ recipe * temperature + (1 | replicate), cake))
  path <- tempfile()
  expect_no_warning(write_mtrl(fit, path))
  expect_equal(predict(read_mtrl(path), cake)$prediction, unname(fitted(fit)), tolerance = 1e-4)
})

test_that("an offset reaches files and emmeans", {
  formula <- incidence ~ period + (1 | herd)
  fit <- mtrl(formula, lme4::cbpp, poisson, offset = log(size))
  expect_no_warning(write_mtrl(fit, tempfile()))
  skip_if_not_installed("emmeans")
  reference <- lme4::glmer(formula, lme4::cbpp, poisson, offset = log(size))
  same(function(fit) summary(emmeans::emmeans(fit, "period"))$emmean, fit, reference)
  expect_equal(summary(emmeans::emmeans(ours, "Days", lmer.df = "asymptotic"))$df, Inf)
  expect_error(emmeans::emmeans(ours, "Days", lmer.df = "kenward-roger"), "Kenward")
})

test_that("the extractors heed their arguments", {
  same(function(fit) attr(ranef(fit)$Subject, "postVar")[2, 2, ])
  same(function(fit) as.data.frame(VarCorr(fit), order = "lower.tri"))
  same(function(fit) deparse(formula(fit, random.only = TRUE)))
  same(function(fit) names(model.frame(fit, fixed.only = TRUE)))
  same(function(fit) lme4::getME(fit, c("theta", "sigma")))
  same(function(fit) rownames(confint(fit, method = "Wald", oldNames = FALSE)))
  same(function(fit) rownames(confint(fit, c(".sig02", ".sigma"), method = "Wald")))
  same(function(fit) c(ranef(update(fit, . ~ (1 | Subject)), drop = TRUE)$Subject))
  expect_output(print(VarCorr(ours), comp = c("Var", "Std.Dev")), "Variance Std.Dev.")
  expect_error(model.matrix(ours, type = "random"), "random", class = "mtrl_error")
  expect_error(confint(ours, "Dais"), "Dais", class = "mtrl_error")
})

test_that("refits and comparisons with lm agree", {
  same(function(fit) c(logLik(lme4::refitML(fit))))
  same(function(fit) fixef(lme4::refit(fit, 2 * sleep$Reaction)))
  plain <- lm(Reaction ~ Days, sleep)
  same(function(fit) as.matrix(suppressMessages(anova(fit, plain, model.names = c("a", "b")))))
  expect_error(anova(ours, ddf = "Kenward-Roger"), "Kenward-Roger")
})

test_that("predictions and simulations heed missing values", {
  rows <- data.frame(Days = c(1, NA, 3), Subject = "308")
  same(function(fit) unname(predict(fit, rows, na.action = na.omit)))
  same(function(fit) predict(fit, random.only = TRUE))
  expect_error(predict(ours, transform(rows, Days = "1")), "Days held numbers")
  sleep$Days[2] <- NA
  fit <- update(ours, data = sleep, na.action = na.exclude)
  expect_equal(which(is.na(simulate(fit)$sim_1)), 2)
  expect_equal(nobs(lme4::refit(fit, simulate(fit, seed = 1))), 179)
})

test_that("the usual plots are drawn", {
  pdf(NULL)
  on.exit(dev.off())
  expect_no_error(plot(ours, type = c("p", "smooth")))
  expect_s3_class(plot(ranef(ours))$Subject, "trellis")
})
