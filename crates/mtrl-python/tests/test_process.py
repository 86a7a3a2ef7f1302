"""A fit shares its process well."""

import json
import multiprocessing
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_array_equal

from mtrl_learn import MultitaskRegressor

# A Python thread reports that it ran while the main thread stayed inside the native fit, which
# it can do only if the GIL is free. The fit would take far longer than the test waits.
ENDLESS = """
import json, signal, sys, threading, time
import numpy as np
from mtrl_learn import MultitaskRegressor

signal.signal(signal.SIGINT, signal.default_int_handler)
inside = threading.Event()

def trace(frame, event, function):
    if event in ("c_call", "c_return") and function.__qualname__ == "Model.fit":
        inside.set() if event == "c_call" else inside.clear()

def watch():
    inside.wait()
    time.sleep(0.5)
    print("running" if inside.is_set() else "blocked", flush=True)

random = np.random.default_rng(0)
X, y = random.normal(size=(20_000, 50)), random.normal(size=20_000)
model = MultitaskRegressor(**json.loads(sys.argv[1]), tolerance=1e-15, threads=1)
threading.Thread(target=watch).start()
sys.setprofile(trace)
try:
    model.fit(X, y, tasks=np.arange(20_000) % 100)
except KeyboardInterrupt:
    print("interrupted, fitted:", hasattr(model, "tasks_"), flush=True)
print(MultitaskRegressor().fit(X[:20, :2], y[:20]).predict(X[:3, :2]).shape)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
@pytest.mark.parametrize(
    "parameters",
    [
        {"model": "network", "layers": [256, 256]},
        {"model": "kernel", "landmarks": 2000},
        {"model": "auto"},
    ],
    ids=lambda own: own["model"],
)
def test_a_fit_frees_the_gil_and_answers_ctrl_c(parameters):
    line = [sys.executable, "-c", ENDLESS, json.dumps(parameters)]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "running\n"
            child.send_signal(signal.SIGINT)
            sent = time.monotonic()
            assert child.stdout.readline() == "interrupted, fitted: False\n"
            assert time.monotonic() - sent < 5
            assert child.stdout.read() == "(3,)\n"
        finally:
            child.kill()


def coefficients(frame, threads=None):
    return (
        MultitaskRegressor(threads=threads)
        .fit(frame[["x1", "x2"]], frame["y"], frame["shop"])
        .coef_
    )


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_forks_and_thread_counts_change_nothing(train):
    expected = coefficients(train, threads=1)
    assert_array_equal(coefficients(train, threads=3), expected)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(coefficients, [train]).get(timeout=60), expected)


@pytest.mark.parametrize("method", ["adapt", "partial_fit"])
def test_threads_that_add_tasks_lose_none(train, new, method):
    model = MultitaskRegressor(task="shop", features=["x1", "x2"]).fit(train, train["y"])
    with ThreadPoolExecutor(8) as pool:
        parts = [part for _, part in new.groupby("shop")]
        list(pool.map(lambda part: getattr(model, method)(part, part["y"]), parts))
    assert (len(model.tasks_), model.summary_["rows"]) == (50, len(train) + len(new))


def test_the_package_brings_the_command(mtrl):
    script = "import sys, mtrl_command; s = mtrl_command.main(); print('pandas' in sys.modules, s)"
    line = "bounds halfspace --dim 50 --rank 2 --samples 150 --tasks 150"
    found = subprocess.run(
        [sys.executable, "-c", script, *line.split()], capture_output=True, text=True
    )
    assert found.stdout == mtrl(line) + "False 0\n"
