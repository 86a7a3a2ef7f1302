\name{mtrl_auto}
\alias{mtrl_auto}
\alias{predict.mtrl_model}
\alias{update.mtrl_model}
\alias{forecast.mtrl_model}
\alias{evaluate.mtrl_model}
\title{Choose a model for many small related tasks}
\description{
Does what \command{mtrl fit --model auto} does: it chooses the likelihood, curves, trees and any
process in time. \code{update} takes in further rows of known or new tasks. \code{evaluate} measures
on held-out rows how much sharing helps.
}
\usage{
mtrl_auto(data, task = NULL, target = NULL, ..., model = NULL, neighbours = NULL)
\method{predict}{mtrl_model}(object, newdata, interval = NULL, quantiles = NULL, ...)
\method{update}{mtrl_model}(object, newdata, ...)
\method{forecast}{mtrl_model}(object, horizon, interval = NULL, quantiles = NULL, ...)
\method{evaluate}{mtrl_model}(x, data, folds = 3, ...)
}
\arguments{
\item{data, newdata}{A data frame. Every column with no other role is a feature.}
\item{task, target}{The names of those columns; by default \code{"task"} and \code{"y"}.}
\item{\dots}{For \code{mtrl_auto}, the command's flags with underscores for dashes, such as
  \code{time}, \code{features}, \code{exposure}, \code{loss}, \code{season} or \code{task_prior}.
  With \code{formula} the model is stated as for the command, in any of its families.}
\item{model}{Another of the command's models, such as \code{"hierarchical"}.}
\item{neighbours}{A data frame with two columns of tasks, and perhaps one of weights.}
\item{object, x}{A model from \code{mtrl_auto} or \code{\link{read_mtrl}}.}
\item{interval}{The coverage of prediction intervals, such as 0.9.}
\item{quantiles}{The probabilities of quantiles to predict.}
\item{horizon}{The number of steps after each task's last row.}
\item{folds}{The number of folds.}
}
\value{
\code{mtrl_auto} and \code{update} give an object of class \code{mtrl_model}, whose \code{summary} is
the list that \command{mtrl inspect --json} prints. \code{predict} and \code{forecast} give a data
frame with the command's columns.
}
\examples{
model <- mtrl_auto(ChickWeight, task = "Chick", target = "weight")
predict(model, head(ChickWeight), interval = 0.9)

growth <- mtrl_auto(ChickWeight[c("Chick", "Time", "weight")], "Chick", "weight", time = "Time")
head(forecast(growth, 2, interval = 0.9))
}
