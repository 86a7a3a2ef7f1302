library(testthat)
library(mtrl)

test_check("mtrl")
