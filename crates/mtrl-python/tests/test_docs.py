"""The examples in the manual and in the package's docstring run."""

import doctest
import re
from pathlib import Path

import mtrl_learn


def test_the_manual(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (Path(__file__).parents[3] / "docs" / "python.md").read_text(encoding="utf-8")
    names = {}
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert names["model"].score(names["X"], names["y"]) > 0.9
    asked = names["encode"](["rude staff", "burnt toast", "lovely cake"])
    assert names["texts"].predict(asked, tasks="new shop").tolist() == [False, False, True]
    assert names["search"].best_params_ == {"model": "hierarchical"}


def test_the_docstring():
    assert doctest.testmod(mtrl_learn) == (0, 4)
