"""The client's side of a fit across machines: it adds up the parts' messages, and replies."""

import copy
import pickle
import tempfile
import uuid
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import dask
import numpy as np

from .. import _native, _parts
from .._parts import Ending, Message, Reply, Status
from ._progress import Progress

#: A part that is lost this many times with no progress in between is not tried again.
_MOST_TRIES = 3
#: A part that is brought back gets its replies in batches of about this many bytes.
_BATCH_BYTES = 1 << 24


class _Log:
    """Every reply so far. They are kept on disk, since a fit may have thousands."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        self.ends = [0]

    def __len__(self) -> int:
        return len(self.ends) - 1

    def append(self, reply: Reply) -> None:
        self.file.seek(self.ends[-1])
        pickle.dump(reply, self.file)
        self.ends.append(self.file.tell())

    def batch(self, first: int) -> list[Reply]:
        """Return some replies from the ``first`` on."""
        self.file.seek(self.ends[first])
        end = min(self.ends[-1], self.ends[first] + _BATCH_BYTES)
        replies = []
        while self.file.tell() < end:
            replies.append(pickle.load(self.file))
        return replies


def _combine(messages: list[Message]) -> Reply:
    """Return the sum of the parts' numbers, or the list of their bytes."""
    contents = [message.content for message in messages]
    numbers = [own for own in contents if isinstance(own, np.ndarray)]
    if not numbers:
        return [bytes(own) for own in contents]
    if len(numbers) < len(contents) or len({len(own) for own in numbers}) > 1:
        raise RuntimeError(
            "the parts of the fit fell out of step; every worker needs the same version of "
            "mtrl-learn, and the same kind of processor"
        )
    return sum(numbers[1:], start=numbers[0])


class Run:
    """One fit, with a part for each of some lazy ``partitions``."""

    def __init__(self, client: Any, partitions: Sequence[Any], work: Callable[..., Any]) -> None:
        self.client, self.partitions, self.work = client, partitions, work
        self.name, self.log = f"mtrl-fit-{uuid.uuid4().hex}", _Log()
        self.working = set(range(len(partitions)))
        self.progress = Progress()

    def results(self, show: Callable[[Progress], None]) -> list[Any]:
        """Return what the work gave for each part that had rows to learn from."""
        try:
            self._start(self.working)
            said = self._hear([])
            while not (results := self._settle(said)):
                messages = [own for own in said.values() if isinstance(own, Message)]
                reply = _combine(messages)
                self.log.append(reply)
                self.progress.count(messages[0].step, [own.content for own in messages])
                show(copy.copy(self.progress))
                said = self._hear([reply])
            return results
        finally:
            self.log.file.close()
            with suppress(OSError, RuntimeError):
                self.client.run(_parts.stop, self.name, on_error="ignore")

    def _start(self, numbers: set[int]) -> None:
        """Have Dask make these partitions, and begin a part wherever it puts each."""
        start, work = dask.delayed(_parts.start, pure=False), dask.delayed(self.work, pure=False)
        starts = [start(self.name, own, work, self.partitions[own]) for own in sorted(numbers)]
        self.client.gather(self.client.compute(starts))

    def _tell(self, first: int, replies: list[Reply]) -> dict[int, Status]:
        """Return where the parts stand after these replies. Those of a lost worker are absent."""
        answers = self.client.run(_parts.tell, self.name, first, replies, on_error="return")
        found = [own.items() for own in answers.values() if isinstance(own, dict)]
        return dict(sorted((own for each in found for own in each), key=lambda own: own[1].heard))

    def _hear(self, latest: list[Reply]) -> dict[int, Message | Ending]:
        """Return what each working part says to the ``latest`` reply, in the order of the parts."""
        found, tries = self._tell(len(self.log) - len(latest), latest), Counter[int]()
        while behind := {own for own in self.working if not self._is_current(found.get(own))}:
            if lost := behind - found.keys():
                tries.update(lost)
                if max(tries.values()) > _MOST_TRIES:
                    raise RuntimeError(
                        f"a part of the fit was lost {_MOST_TRIES + 1} times in a row; its workers "
                        "may be running out of memory"
                    )
                self.progress.restarts += len(lost)
                self._start(lost)
            first = 0 if lost else min(found[own].heard for own in behind)
            found = self._tell(first, self.log.batch(first))
        return {own: found[own].said for own in sorted(self.working)}

    def _is_current(self, status: Status | None) -> bool:
        return bool(status and (status.heard == len(self.log) or isinstance(status.said, Ending)))

    def _settle(self, said: dict[int, Message | Ending]) -> list[Any]:
        """Raise any part's error, let the empty ones go, and return the results if all are in."""
        endings = {number: own.result for number, own in said.items() if isinstance(own, Ending)}
        for number, result in list(endings.items()):
            if isinstance(result, _native.EmptyPart):
                self.working.remove(number)
                del endings[number]
            elif isinstance(result, Exception):
                raise result
        if not self.working:
            raise ValueError("the table has no rows")
        if endings and len(endings) < len(self.working):
            raise RuntimeError("some parts of the fit ended before the others")
        return list(endings.values())
