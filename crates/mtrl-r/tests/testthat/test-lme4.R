# The same call gives lme4's results.

skip_if_not_installed("lme4")
sleep <- lme4::sleepstudy

expect_same <- function(ours, theirs, tolerance = 2e-3) {
  same <- function(extract) expect_equal(extract(ours), extract(theirs), tolerance = tolerance)
  same(fixef)
  same(sigma)
  same(nobs)
  same(fitted)
  same(residuals)
  same(function(fit) sqrt(diag(as.matrix(vcov(fit)))) |> unname())
  same(function(fit) as.data.frame(VarCorr(fit)))
  same(function(fit) lapply(coef(fit), as.matrix))
  same(function(fit) c(AIC(fit), BIC(fit)))
}

test_that("normal models agree", {
  rows <- transform(sleep, w = 1 + Days %% 3, shift = Days^2, half = Days > 4)
  rows$Reaction[c(3, 50)] <- NA
  calls <- alist(
    fit(Reaction ~ Days + (Days | Subject), rows),
    fit(log(Reaction) ~ poly(Days, 2) + (Days || Subject), rows, REML = FALSE),
    fit(Reaction ~ half + (1 | Subject), rows, weights = w, subset = Days > 0, offset = shift),
    fit(Reaction ~ Days - 1 + (1 | Subject), rows, na.action = na.exclude),
    fit(strength ~ (1 | batch / cask), lme4::Pastes),
    fit(diameter ~ (1 | sample) + (1 | plate), lme4::Penicillin),
    fit(
      angle ~ recipe * temperature + (1 | recipe:replicate), lme4::cake,
      contrasts = list(recipe = "contr.sum")
    )
  )
  for (call in calls) expect_same(eval(call, list(fit = mtrl)), eval(call, list(fit = lme4::lmer)))
})

test_that("every link agrees, however the successes are given", {
  herds <- lme4::cbpp
  for (link in c("logit", "probit", "cloglog")) {
    formula <- cbind(incidence, size - incidence) ~ period + (1 | herd)
    ours <- suppressWarnings(mtrl(formula, herds, binomial(link), nAGQ = 9, control = unknown()))
    theirs <- lme4::glmer(formula, herds, binomial(link), nAGQ = 15)
    expect_equal(fixef(ours), fixef(theirs), tolerance = 5e-3)
    expect_equal(fitted(ours), fitted(theirs), tolerance = 1e-2)
  }
  shares <- suppressWarnings(update(ours, incidence / size ~ ., weights = size))
  expect_equal(fixef(shares), fixef(ours))
  formula <- r2 ~ Anger + btype + (1 | id) + (1 | item)
  answers <- subset(lme4::VerbAgg, as.integer(id) <= 40)
  expect_same(mtrl(formula, answers, "binomial"), lme4::glmer(formula, answers, binomial), 0.02)
})

test_that("predictions of new rows agree", {
  formula <- Reaction ~ splines::ns(Days, 2) + (Days | Subject)
  rows <- data.frame(Days = c(1.5, 12, NA), Subject = c("308", "new", "309"))
  ours <- mtrl(formula, sleep)
  theirs <- lme4::lmer(formula, sleep)
  for (form in list(NULL, NA, ~0, ~ (Days | Subject))) {
    same <- function(fit) predict(fit, rows, re.form = form, allow.new.levels = TRUE)
    expect_equal(same(ours), same(theirs), tolerance = 1e-4)
  }
  expect_error(predict(ours, rows), "new levels")
  errors <- function(fit) as.data.frame(ranef(fit))$condsd
  expect_equal(errors(ours), errors(theirs), tolerance = 1e-3)
})

test_that("comparisons and sequential tests agree", {
  compare <- function(fit) {
    large <- fit(angle ~ recipe * temperature + (1 | recipe:replicate), lme4::cake[-(1:9), ])
    small <- fit(angle ~ temperature + (1 | recipe:replicate), lme4::cake[-(1:9), ])
    list(as.matrix(suppressMessages(anova(large, small))), large)
  }
  ours <- compare(mtrl)
  theirs <- compare(lme4::lmer)
  expect_equal(ours[[1]], theirs[[1]], tolerance = 1e-4)
  sequential <- anova(ours[[2]], type = "I")$`F value`
  expect_equal(sequential, anova(theirs[[2]])$`F value`, tolerance = 1e-3)
  expect_false(lme4::isSingular(ours[[2]]))
})
