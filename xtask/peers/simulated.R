# Writes a table of amounts, shares and autoregressive series with gaps, as JSON.
set.seed(1)
groups <- 60
rows <- expand.grid(t = 1:20, g = seq_len(groups))
n <- nrow(rows)
rows$x <- rnorm(n)
score <- 0.5 * rows$x + rnorm(groups, sd = 0.5)[rows$g]
process <- c(replicate(groups, arima.sim(list(ar = 0.7), 20, sd = 0.5)))
rows$amount <- rgamma(n, 3, 3 / exp(1 + score))
events <- rpois(n, exp(score / 2))
rows$claims <- rgamma(n, events, scale = exp(score / 2))
rows$share <- rbeta(n, 8 * plogis(score), 8 * plogis(-score))
rows$reading <- 0.5 * rows$x + process + rnorm(n, sd = 0.4)
rows$visits <- rpois(n, exp(1 + 0.5 * rows$x + process))
kept <- rows[runif(n) > 0.2, ]
text <- capture.output(write.csv(kept, row.names = FALSE))
cat(jsonlite::toJSON(paste(text, collapse = "\n"), auto_unbox = TRUE))
