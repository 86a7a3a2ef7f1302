"""mtrl's projected solver for the hinge dictionary, in NumPy, batched over tasks.

Usage: hinge_dictionary.py INPUTS TARGETS TASKS SAMPLES RANK MARGIN
Prints the median time of a fit and its objective.
"""

import statistics
import sys
import time

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
TOLERANCE = 1e-3


def top_eigenvalue(gram: Array) -> float:
    return float(np.linalg.norm(np.linalg.matrix_power(gram, 4)) ** 0.25)


class Problem:
    """A point is the atoms and then the codes, in one vector."""

    def __init__(self, inputs: Array, targets: Array, rank: int, margin: float) -> None:
        self.inputs, self.signs, self.rank = inputs, targets / margin, rank
        self.split = rank * inputs.shape[2]
        self.curvature = 0.25 / margin**2 * float(np.mean(inputs[0] ** 2)) / len(inputs)
        means = (targets[:, None, :] @ inputs)[:, 0] / targets.shape[1]
        atoms = np.linalg.eigh(means.T @ means)[1][:, -rank:].T
        self.start = self.project(np.concatenate([atoms.ravel(), (means @ atoms.T).ravel()]))

    def parts(self, point: Array) -> tuple[Array, Array]:
        atoms, codes = point[: self.split], point[self.split :]
        return atoms.reshape(self.rank, -1), codes.reshape(-1, self.rank)

    def project(self, point: Array) -> Array:
        atoms, codes = self.parts(point)
        atoms /= max(1.0, float(np.linalg.norm(atoms)) / self.rank**0.5)
        codes /= np.maximum(1.0, np.sqrt(np.einsum("tk,tk->t", codes, codes)))[:, None]
        return point

    def shortfalls(self, point: Array) -> Array:
        atoms, codes = self.parts(point)
        shortfalls: Array = 1 - self.signs * (self.inputs @ (codes @ atoms)[:, :, None])[:, :, 0]
        return shortfalls

    def evaluate(self, point: Array, width: float) -> tuple[float, Array]:
        (atoms, codes), shortfalls = self.parts(point), self.shortfalls(point)
        duals = np.clip(shortfalls / width + 0.5, 0, 1)
        slopes = ((duals * self.signs)[:, None, :] @ self.inputs)[:, 0] / -duals.size
        value = float(np.vdot(duals, shortfalls + 0.5 * width * (1 - duals))) / duals.size
        return value, np.concatenate([(codes.T @ slopes).ravel(), (slopes @ atoms.T).ravel()])

    def descend(self, point: Array, width: float, tolerance: float) -> Array:
        atoms, codes = self.parts(point)
        metric = np.full(point.size, self.curvature * top_eigenvalue(atoms @ atoms.T))
        metric[: self.split] = self.curvature * top_eigenvalue(codes.T @ codes)
        ahead, last_ahead, last_gradient = point, point, point
        stiffness, run = 1.0, 0
        values: list[float] = []
        while True:
            value, gradient = self.evaluate(ahead, width)
            if values:
                moved, turned = ahead - last_ahead, gradient - last_gradient
                seen = (turned @ (turned / metric) / (moved @ (moved * metric))) ** 0.5
                stiffness = max(0.9 * stiffness, 1.3 * float(seen))
            following = self.project(ahead - gradient / (stiffness * metric))
            step = following - ahead
            values.append(value + float(step @ (gradient + 0.5 * stiffness * metric * step)))
            recent = values[-1 - max(4, len(values) // 4) :]
            if len(recent) > 4 and max(recent) - min(recent) <= tolerance:
                return following
            run = 0 if step @ (metric * (following - point)) < 0 else run + 1
            last_ahead, last_gradient = ahead, gradient
            ahead, point = following + run / (run + 3) * (following - point), following

    def solve(self) -> float:
        point, width = self.start, 1.0
        while True:
            coarse = 0.01 * width**2
            point = self.descend(point, width, max(coarse, TOLERANCE / 4))
            if coarse <= TOLERANCE / 4:
                shortfalls = self.shortfalls(point)
                hinge = float(np.maximum(shortfalls, 0).mean())
                duals = np.clip(shortfalls / width + 0.5, 0, 1)
                if hinge - float(np.mean(duals * shortfalls)) <= TOLERANCE / 2:
                    return hinge
            width *= 0.3


def main() -> None:
    tasks, samples, rank = map(int, sys.argv[3:6])
    inputs = np.fromfile(sys.argv[1]).reshape(tasks, samples, -1)
    targets = np.fromfile(sys.argv[2]).reshape(tasks, samples)
    times = []
    for _ in range(41):
        start = time.perf_counter()
        objective = Problem(inputs, targets, rank, float(sys.argv[6])).solve()
        times.append(time.perf_counter() - start)
    print(statistics.median(times), objective)


if __name__ == "__main__":
    main()
