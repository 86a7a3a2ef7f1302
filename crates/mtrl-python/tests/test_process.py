"""A fit shares its process well."""

import multiprocessing
import signal
import subprocess
import sys

import pytest
from numpy.testing import assert_array_equal

from mtrl_learn import MultitaskRegressor

# A Python thread reports that it ran while the main thread stayed inside the native fit, which
# it can do only if the GIL is free. The fit would take far longer than the test waits.
ENDLESS = """
import signal, sys, threading, time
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
model = MultitaskRegressor("network", layers=[256, 256], tolerance=1e-15, threads=1)
threading.Thread(target=watch).start()
sys.setprofile(trace)
try:
    model.fit(X, y, tasks=np.arange(20_000) % 100)
except KeyboardInterrupt:
    print("interrupted, fitted:", hasattr(model, "tasks_"))
print(MultitaskRegressor().fit(X[:20, :2], y[:20]).predict(X[:3, :2]).shape)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_a_fit_frees_the_gil_and_answers_ctrl_c():
    with subprocess.Popen(
        [sys.executable, "-c", ENDLESS], stdout=subprocess.PIPE, text=True
    ) as child:
        try:
            assert child.stdout.readline() == "running\n"
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=60)[0] == "interrupted, fitted: False\n(3,)\n"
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
