# Writes a package's data set as CSV.
# Usage: Rscript export.R PACKAGE NAME OUT.csv
arguments <- commandArgs(trailingOnly = TRUE)
data(list = arguments[2], package = arguments[1])
write.csv(get(arguments[2]), arguments[3], row.names = FALSE, quote = FALSE)
