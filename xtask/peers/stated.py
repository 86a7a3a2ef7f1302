"""Fits one stated model with its tests, and prints the least CPU seconds and the log likelihood.

Usage: stated.py glmm|mtrl ROWS.csv LOSS FORMULA. Both sides get the same data frame, and test their
terms by Satterthwaite's F or by Wald's chi-square.
"""

import sys
import time
import warnings

import pandas as pd

FAMILIES = {
    "squared": "gaussian",
    "logistic": "binomial",
    "binomial": "binomial",
    "poisson": "poisson",
    "negative-binomial": "negativebinomial",
}
#: Fits are repeated until they have taken this many seconds.
ENOUGH = 0.5


def by_glmm(rows: pd.DataFrame, loss: str, formula: str) -> float:
    import glmm

    fit = glmm.fit(rows, formula, FAMILIES[loss], anova_test="Wald")
    glmm.anova(fit, test="auto" if loss == "squared" else "Wald")
    return float(fit.loglik)


def by_mtrl(rows: pd.DataFrame, loss: str, formula: str) -> float:
    from mtrl_learn import MultitaskClassifier, MultitaskRegressor

    kind = MultitaskClassifier if loss == "logistic" else MultitaskRegressor
    return float(kind(formula=formula, loss=loss, threads=1).fit(rows).summary_["objective"]) * -1


def read(file: str) -> pd.DataFrame:
    """Return the rows with their answers as numbers and their failures counted, as glmm needs."""
    rows = pd.read_csv(file)
    for name in [name for name in rows if set(rows[name]) == {"N", "Y"}]:
        rows[name] = (rows[name] == "Y").astype(int)
    return rows.assign(rest=rows["size"] - rows["incidence"]) if "incidence" in rows else rows


def main() -> None:
    side, file, loss, *words = sys.argv[1:]
    warnings.simplefilter("ignore")
    rows, fit = read(file), by_glmm if side == "glmm" else by_mtrl
    formula = " ".join(words).replace("size - incidence", "rest")
    seconds: list[float] = []
    # The first fit also imports its package.
    while len(seconds) < 2 or sum(seconds[1:]) < ENOUGH:
        start = time.process_time()
        log_likelihood = fit(rows, loss, formula)
        seconds.append(time.process_time() - start)
    print(min(seconds), log_likelihood)


if __name__ == "__main__":
    main()
