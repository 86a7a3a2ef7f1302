"""A result as a dictionary that also prints, and displays in a notebook."""

import html
import json
from typing import Any

from ._notices import announce


class Report(dict[str, Any]):
    """What the command gives with ``--json``. Printing it shows the command's text."""

    _text: str
    _fragment: str | None = None
    _page: str | None = None

    def __str__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        return self._fragment or f"<pre>{html.escape(self._text)}</pre>"

    def to_html(self) -> str:
        """Return a page that needs no other file, as the command's ``--report`` writes it."""
        return self._page or f'<!DOCTYPE html>\n<meta charset="utf-8">\n{self._repr_html_()}\n'


def text_report(result: tuple[str, str]) -> Report:
    """Return a result that has JSON and text."""
    report = Report(json.loads(result[0]))
    report._text = result[1]
    return report


def page_report(shown: dict[str, Any]) -> Report:
    """Return a result that has a page too, and raise its warnings."""
    report = text_report((shown["json"], shown["text"]))
    report._fragment, report._page = shown["fragment"], shown["page"]
    announce(shown["notices"])
    return report
