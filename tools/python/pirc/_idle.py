"""The sessions that `Model.run` keeps between calls."""

import contextlib
import itertools
from collections import deque
from typing import NamedTuple

from . import _core

# As long as a session waits before it shrinks.
_RECENT_RUNS = 128


class _Idle(NamedTuple):
    session: _core.Session
    since: int
    peak: int


class IdleSessions:
    """Drops those that recent runs have not used, or that are too large for all of those runs.

    A session shrinks by itself, but counts only its own runs, which threads may spread thinly.
    Each step is atomic, so there is no lock for a fork to leave taken.
    """

    def __init__(self) -> None:
        self._idle: list[_Idle] = []
        self._demands: deque[int] = deque(maxlen=_RECENT_RUNS)
        self._runs = itertools.count()

    def take(self) -> _core.Session | None:
        try:
            return self._idle.pop().session
        except IndexError:
            return None

    def give_back(self, session: _core.Session) -> None:
        session.reset()
        demand, peak = session.demand()
        now = next(self._runs)
        self._demands.append(demand)
        self._idle.append(_Idle(session, now, peak))
        if len(self._idle) == 1 and peak <= 2 * demand:
            return
        enough = 2 * max(self._demands)
        for idle in self._idle.copy():
            if idle.peak > enough or now - idle.since > _RECENT_RUNS:
                with contextlib.suppress(ValueError):
                    self._idle.remove(idle)
