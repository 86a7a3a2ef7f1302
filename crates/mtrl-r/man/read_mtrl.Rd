\name{read_mtrl}
\alias{read_mtrl}
\alias{write_mtrl}
\title{Share models with the command and with Python}
\description{
Reads and writes the files of the \command{mtrl} command.

A fit of \code{\link{mtrl}} is fitted once more as the command would state it, so that the file
reads the table's own columns. Where the command cannot state it, as with \code{poly}, a warning
names the columns of the model matrix that the file reads instead.
}
\usage{
read_mtrl(path)
write_mtrl(object, path)
}
\arguments{
\item{path}{A file, whose name ends in \file{.json} or, for the compact form, in \file{.mtrl}.}
\item{object}{A model from \code{\link{mtrl}}, \code{\link{mtrl_auto}} or \code{read_mtrl}.}
}
\value{
\code{read_mtrl} gives an object of class \code{mtrl_model}; see \code{\link{mtrl_auto}}.
}
\examples{
path <- tempfile(fileext = ".json")
write_mtrl(mtrl(weight ~ Time + Diet + (1 | Chick), ChickWeight), path)
predict(read_mtrl(path), head(ChickWeight))
}
