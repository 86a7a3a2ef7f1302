"""The ``mtrl`` command that comes with the package.

It stands apart from ``mtrl_learn``, so that it starts without importing pandas and scikit-learn.
"""

import signal
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path


def main() -> int:
    """Run the command on this process's arguments, and return its exit status."""
    spec = PathFinder.find_spec("_native", [str(Path(__file__).parents[1] / "mtrl_learn")])
    if spec is None or spec.loader is None:
        raise ImportError("mtrl_learn has no native module; install the package again")
    native = module_from_spec(spec)
    spec.loader.exec_module(native)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return int(native.command(["mtrl", *sys.argv[1:]]))
