# The one way into Rust.

# Sends a request, raises its notices, and returns its `value` with any new `model`.
ask <- function(what, ..., model = raw(), tables = list()) {
  request <- setNames(list(without_nulls(list(...))), what)
  json <- jsonlite::toJSON(request, auto_unbox = TRUE, digits = I(17))
  found <- tryCatch(
    .Call(C_answer, as.character(json), model, lapply(tables, native_table), listen),
    error = function(error) fail(conditionMessage(error))
  )
  answer <- jsonlite::parse_json(found[[1]], simplifyVector = TRUE, simplifyDataFrame = FALSE)
  for (notice in answer$notices) {
    if (notice$is_warning) {
      warning(warningCondition(notice$text, class = "mtrl_warning"))
    } else {
      message(notice$text)
    }
  }
  list(value = answer$value, model = found[[2]])
}

# R acts on an interrupt while it sleeps.
listen <- function() Sys.sleep(0.001)

fail <- function(...) stop(errorCondition(paste0(...), class = "mtrl_error"))

# The list keeps its names even if it is empty, so that it becomes an object in JSON.
without_nulls <- function(values) {
  kept <- Filter(Negate(is.null), values)
  setNames(kept, as.character(names(kept)))
}

or_else <- function(value, otherwise) if (is.null(value)) otherwise else value

refuse_others <- function(what, ...) {
  if (...length() > 0) {
    given <- or_else(...names(), "")
    fail(what, " does not support ", toString(ifelse(given == "", "an unnamed argument", given)))
  }
}

native_table <- function(frame) {
  setNames(Map(native_column, as.list(frame), names(frame)), enc2utf8(names(frame)))
}

native_column <- function(cells, name) {
  if (inherits(cells, c("Date", "POSIXt"))) {
    # A moment is taken as its own clock showed it.
    clock <- as.POSIXct(format(cells, "%Y-%m-%d %H:%M:%OS6"), "UTC", format = "%F %H:%M:%OS")
    return(list(seconds = as.double(clock)))
  }
  if (inherits(cells, "difftime")) cells <- as.double(cells, units = "days")
  if (inherits(cells, "integer64")) cells <- as.character(cells)
  if (!is.atomic(cells) || NCOL(cells) != 1 || is.complex(cells)) {
    fail("the column `", name, "` holds neither numbers, labels nor dates")
  }
  if (is.numeric(cells)) {
    return(list(numbers = as.double(cells)))
  }
  labels <- factor(cells)
  column <- list(codes = as.integer(labels), levels = enc2utf8(levels(labels)))
  if (is.factor(cells)) c(column, ordered = TRUE) else column
}

as_frame <- function(columns) {
  values <- lapply(columns, function(column) or_else(unlist(column$values), numeric()))
  list2DF(setNames(values, vapply(columns, `[[`, "", "name")))
}
