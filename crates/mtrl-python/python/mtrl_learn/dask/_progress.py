"""How far a fit across machines has come."""

import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from .._parts import Content


@dataclass
class Progress:
    """A fit so far.

    Attributes
    ----------
    step : int
        The sweeps or the steps of Newton's method that have begun; 0 while the table is encoded.
    exchanges, bytes : int
        How often the parts have added up their sums, and the size of all that they sent.
    restarts : int
        How many parts were lost with their worker, and brought back.
    """

    step: int = 0
    exchanges: int = 0
    bytes: int = 0
    restarts: int = 0
    _began: float = field(default_factory=time.monotonic, repr=False)

    def count(self, step: int, contents: Sequence[Content]) -> None:
        """Count one exchange."""
        self.step, self.exchanges = step, self.exchanges + 1
        self.bytes += sum(len(own) if isinstance(own, bytes) else own.nbytes for own in contents)

    @property
    def seconds(self) -> float:
        """The time since the fit began."""
        return time.monotonic() - self._began

    def __str__(self) -> str:
        stage = f"step {self.step}" if self.step else "encoding"
        lost = f", {self.restarts} lost and restarted" if self.restarts else ""
        return f"mtrl: {stage}, {self.bytes / 1e6:.1f} MB of sums, {self.seconds:.0f} s{lost}"


class Line:
    """Shows progress on the standard error: in one line if that can be rewritten, else in a few."""

    def __init__(self) -> None:
        self.is_live = sys.stderr.isatty() or "ipykernel" in sys.modules
        self.due = 0.0

    def __call__(self, progress: Progress) -> None:
        if progress.seconds >= self.due:
            self.due = progress.seconds + (0.2 if self.is_live else 10)
            self.write(str(progress), end="" if self.is_live else "\n")

    def write(self, text: str, end: str = "\n") -> None:
        """Show ``text`` in place of what was there."""
        print(f"\r{text:<70}" if self.is_live else text, end=end, file=sys.stderr, flush=True)
