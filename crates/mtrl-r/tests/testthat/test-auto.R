# Chosen models.

set.seed(1)
sales <- expand.grid(month = seq(as.Date("2020-01-01"), by = "month", length.out = 41), shop = 1:12)
sales$sold <- sales$shop * ifelse(months(sales$month) == months(sales$month[6]), 15, 10) *
  rlnorm(nrow(sales), sdlog = 0.05)
is_late <- sales$month == max(sales$month)
model <- suppressMessages(mtrl_auto(sales[!is_late, ], "shop", "sold", time = "month"))

test_that("further rows move a forecast on, and files keep it", {
  path <- tempfile(fileext = ".mtrl")
  write_mtrl(update(model, sales[is_late, ]), path)
  found <- forecast(read_mtrl(path), 2, interval = 0.9)
  expect_equal(found$month[1:2], as.Date(c("2023-06-01", "2023-07-01")))
  expect_equal(found$prediction[found$task == "2"], c(30, 20), tolerance = 0.1)
  rows <- data.frame(shop = found$task, month = found$month)
  expect_equal(predict(read_mtrl(path), rows, interval = 0.9), found[-(1:2)])
})

test_that("an evaluation sets forecasts beside naive ones", {
  found <- suppressMessages(evaluate(model, sales, folds = 2))
  errors <- vapply(found$forecasts$methods, `[[`, 0, "scaled_error")
  expect_lt(errors[3], min(errors[1:2]))
  expect_output(print(found), "seasonal naive")
})

test_that("classes come with their probabilities", {
  flowers <- cbind(iris, plot = rep(1:5, 30))
  found <- predict(suppressMessages(mtrl_auto(flowers, "plot", "Species")), flowers)
  expect_gt(mean(found$prediction == iris$Species), 0.9)
  expect_equal(rowSums(found[-1]), rep(1, 150), ignore_attr = TRUE)
})

test_that("a wrong name is an error", {
  expect_error(mtrl_auto(sales, "shop", "sald"), "sold", class = "mtrl_error")
  expect_error(mtrl_auto(sales, "shop", "sold", seazon = 3), "seazon", class = "mtrl_error")
})

test_that("a long fit can be interrupted", {
  rows <- data.frame(task = sample(500, 1e5, TRUE), matrix(rnorm(2e6), 1e5), y = rpois(1e5, 2))
  system(sprintf("(sleep 1; kill -INT %d)", Sys.getpid()), wait = FALSE)
  expect_equal(tryCatch(mtrl_auto(rows), interrupt = function(condition) "stopped"), "stopped")
})
