"""Runs scikit-learn's MultiTaskLasso along a path.

Usage: multitask_lasso.py INPUTS TARGETS ROWS TOLERANCE ALPHA...
Prints the best of three times, the last objective and the largest duality gap, both per task.
"""

import sys
import time

import numpy as np
from sklearn.linear_model import MultiTaskLasso


def main() -> None:
    rows, tolerance = int(sys.argv[3]), float(sys.argv[4])
    inputs = np.asfortranarray(np.fromfile(sys.argv[1]).reshape(rows, -1))
    targets = np.fromfile(sys.argv[2]).reshape(-1, rows).T
    times, gaps = [], []
    for _ in range(3):
        # Its tolerance is relative to twice the risk of zero.
        model = MultiTaskLasso(
            fit_intercept=False, copy_X=False, warm_start=True, tol=tolerance / 2, max_iter=100_000
        )
        start = time.perf_counter()
        for alpha in sys.argv[5:]:
            gaps.append(model.set_params(alpha=float(alpha)).fit(inputs, targets).dual_gap_)
        times.append(time.perf_counter() - start)
    risk = 0.5 * np.sum((targets - model.predict(inputs)) ** 2) / rows
    objective = risk + model.alpha * np.linalg.norm(model.coef_, axis=0).sum()
    print(min(times), objective / targets.shape[1], max(gaps) / targets.shape[1])


if __name__ == "__main__":
    main()
