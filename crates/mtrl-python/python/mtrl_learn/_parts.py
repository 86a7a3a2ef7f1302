"""One part of a fit across machines, on its worker.

A part runs the whole fit on its own tasks, in a thread. Wherever the fit needs a sum over all the
tasks, the thread leaves its own sum as a message and waits for the reply. What a part does depends
only on its rows and the replies, so a lost one is brought back by giving it the same replies again.
"""

import asyncio
import pickle
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
#: Numbers are added up, and bytes are listed.
Content: TypeAlias = NDArray[np.float64] | bytes
Reply: TypeAlias = NDArray[np.float64] | list[bytes]

#: A part that hears nothing for this many seconds has lost its client, and frees its memory.
_PATIENCE = 6 * 3600


@dataclass
class Message:
    """What a part says in one ``step`` of the fit."""

    content: Content
    step: int


@dataclass
class Ending:
    """What a part's work returned or raised."""

    result: Any


@dataclass
class Status:
    """Where a part stands, once it has ``heard`` so many replies."""

    heard: int
    said: Message | Ending


class Part:
    """The link between a part's thread and its client."""

    def __init__(self, fit: str, number: int) -> None:
        self.fit, self.number = fit, number
        self._changed = threading.Condition()
        self._heard = 0
        self._said: Message | Ending | None = None
        self._reply: Reply = []
        self._is_stopped = False

    def exchange(self, content: Content, step: int = 0) -> Any:
        """Say ``content``, and wait for the reply."""
        with self._changed:
            self._say(Message(content, step))
            if not self._changed.wait_for(lambda: not self._said or self._is_stopped, _PATIENCE):
                stop(self.fit)
            if self._is_stopped:
                raise InterruptedError("the fit was called off")
            reply = self._reply
        # An array that views a network message may lie where Rust cannot read it.
        return np.array(reply) if isinstance(reply, np.ndarray) else [bytes(own) for own in reply]

    def gather(self, own: T) -> list[T]:
        """Return every part's value."""
        return [pickle.loads(each) for each in self.exchange(pickle.dumps(own))]

    def everywhere(self, own: Iterable[T]) -> list[T]:
        """Return some items, with those that the other parts have."""
        return [item for items in self.gather(list(own)) for item in items]

    def _say(self, said: Message | Ending | None) -> None:
        with self._changed:
            self._said = said
            self._changed.notify_all()

    def _run(self, work: Callable[["Part"], Any]) -> None:
        try:
            self._say(Ending(work(self)))
        except BaseException as error:  # Rust's panics are no `Exception`.
            self._say(Ending(error if isinstance(error, Exception) else RuntimeError(str(error))))

    def _hear(self, first: int, replies: Sequence[Reply]) -> Status | None:
        """Take those of the ``replies``, numbered from ``first``, that it is waiting for."""
        with self._changed:
            while self._changed.wait_for(lambda: self._said or self._is_stopped):
                if self._is_stopped or self._said is None:
                    break
                if isinstance(self._said, Ending) or not 0 <= self._heard - first < len(replies):
                    return Status(self._heard, self._said)
                self._reply = replies[self._heard - first]
                self._heard += 1
                self._say(None)
        return None

    def _stop(self) -> None:
        with self._changed:
            self._is_stopped = True
            self._changed.notify_all()


#: This process's parts, by their fit and their number.
_PARTS: dict[tuple[str, int], Part] = {}


def start(fit: str, number: int, work: Callable[[Any, Part], Any], rows: Any) -> None:
    """Begin the ``work`` of a part on its ``rows``, unless it has begun here already."""
    part = Part(fit, number)
    if _PARTS.setdefault((fit, number), part) is part:
        threading.Thread(target=part._run, args=[lambda own: work(rows, own)], daemon=True).start()


async def tell(fit: str, first: int, replies: Sequence[Reply]) -> dict[int, Status]:
    """Give the replies to this process's parts of a ``fit``, and return where each then stands."""
    parts = [part for part in list(_PARTS.values()) if part.fit == fit]
    found = await asyncio.gather(*(asyncio.to_thread(own._hear, first, replies) for own in parts))
    return {part.number: status for part, status in zip(parts, found, strict=True) if status}


def stop(fit: str) -> None:
    """End this process's parts of a ``fit``."""
    for key in [key for key in list(_PARTS) if key[0] == fit]:
        if part := _PARTS.pop(key, None):
            part._stop()
