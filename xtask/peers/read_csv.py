"""Prints the best of three times of pandas.read_csv on a file, and the variance of its column y."""

import contextlib
import sys
import time

import pandas as pd


def main() -> None:
    # Newer versions read on every core unless told not to.
    with contextlib.suppress(pd.errors.OptionError):
        pd.set_option("mode.max_threads", 1)
    times = []
    for _ in range(3):
        start = time.process_time()
        frame = pd.read_csv(sys.argv[1])
        times.append(time.process_time() - start)
    print(min(times), frame["y"].var(ddof=0))


if __name__ == "__main__":
    main()
