"""Makes requests in the background, in bounded memory, and tries again where that can help."""

import heapq
import os
import threading
import time
import weakref
from dataclasses import dataclass, field

from opentelemetry.instrumentation.utils import suppress_instrumentation

from ..common.shield import Shield, warn_once
from .backend import Send
from .connection import ServerError

KEEP_SECONDS = 600.0  # how long a request is tried
FIRST_WAIT, LONGEST_WAIT = 0.25, 30.0

# A flush stops waiting for a server that has been down, or silent, for this long, and for a request after these tries.
DOWN_SECONDS, SILENT_SECONDS, AWAITED_TRIES = 1.0, 8.0, 6

_shield = Shield("Sending to a back end")
_outboxes: "weakref.WeakSet[Outbox]" = weakref.WeakSet()


@dataclass(order=True, slots=True)
class _Letter:
    due: float
    send: Send = field(compare=False)
    size: int = field(compare=False)
    expires: float = field(compare=False)
    tries: int = field(default=0, compare=False)


class Outbox:
    """While the server is down or busy, every request waits. One that gets a status in `retried` waits alone.

    `what` is the plural for what is sent, in warnings.
    """

    def __init__(self, server: str, what: str, most_bytes: int, threads: int, retried: tuple[int, ...] = ()) -> None:
        self._server, self._what = server, what
        self._most_bytes, self._threads, self._retried = most_bytes, threads, retried
        self._closed = self._warned = False
        self._start()
        _outboxes.add(self)

    def _start(self) -> None:
        """Threads are started ahead of need, since none can be while the interpreter is exiting."""
        self._changed = threading.Condition()
        self._waiting: list[_Letter] = []
        self._bytes = 0
        self._awaited = 0  # letters that a flush waits for
        self._in_flight: dict[int, float] = {}  # when each thread began its request
        self._down_since: float | None = None
        self._paused_until = 0.0
        for _ in range(0 if self._closed else self._threads):
            threading.Thread(target=self._work, name=f"groundlens-{self._what}", daemon=True).start()

    def put(self, send: Send, size: int) -> None:
        now = time.monotonic()
        with self._changed:
            if self._bytes and self._bytes + size > self._most_bytes:
                self._lost("they come faster than it takes them")
                return
            self._bytes += size
            self._awaited += 1
            heapq.heappush(self._waiting, _Letter(now, send, size, now + KEEP_SECONDS))
            self._changed.notify_all()

    def flush(self, deadline: float) -> bool:
        """Whether nothing is left to send. `deadline` is on the monotonic clock."""
        with self._changed:
            while self._awaited:
                now = time.monotonic()
                silent_at = min(self._in_flight.values(), default=now) + SILENT_SECONDS
                down_at = deadline if self._down_since is None else self._down_since + DOWN_SECONDS
                if (left := min(deadline, silent_at, down_at) - now) <= 0:
                    break
                self._changed.wait(left)
            return not self._bytes

    def close(self, deadline: float) -> None:
        """Gives everything a last try."""
        with self._changed:
            if self._down_since is not None and not self._in_flight:
                self._down_since, self._paused_until = time.monotonic(), 0.0
            for letter in self._waiting:
                letter.due = 0.0
            self._changed.notify_all()
            if not self.flush(deadline):
                self._lost("it had not taken them when the process ended")
            self._closed = True
            self._changed.notify_all()

    def _work(self) -> None:
        with suppress_instrumentation():  # or an instrumented `requests` would make spans of sending spans
            while letter := self._take():
                failure = None
                try:
                    with _shield:
                        failure = self._attempt(letter)
                finally:
                    with self._changed:
                        self._settle(letter, failure)
                        self._changed.notify_all()

    def _take(self) -> _Letter | None:
        with self._changed:
            while not self._closed:
                wait = max(self._waiting[0].due, self._paused_until) - time.monotonic() if self._waiting else None
                if wait is not None and wait <= 0:
                    self._in_flight[threading.get_ident()] = time.monotonic()
                    return heapq.heappop(self._waiting)
                self._changed.wait(wait)
            return None

    @staticmethod
    def _attempt(letter: _Letter) -> ServerError | None:
        try:
            letter.send()
        except ServerError as error:
            return error.with_traceback(None)
        return None

    def _settle(self, letter: _Letter, failure: ServerError | None) -> None:
        began, now = self._in_flight.pop(threading.get_ident()), time.monotonic()
        self._awaited -= letter.tries < AWAITED_TRIES
        if failure and failure.unavailable:
            self._down_since = self._down_since or began
            pause = min(max(now - self._down_since, FIRST_WAIT), LONGEST_WAIT)
            self._paused_until = now + min(max(pause, failure.retry_after), KEEP_SECONDS)
            letter.due = now  # behind the others, in case it is this request that the server chokes on
        else:
            self._down_since = None
            letter.due = now + min(FIRST_WAIT * 2**letter.tries, LONGEST_WAIT)
            letter.tries += 1
        again = failure and (failure.unavailable or failure.status in self._retried) and now < letter.expires
        if again:
            self._awaited += letter.tries < AWAITED_TRIES
            heapq.heappush(self._waiting, letter)
        else:
            self._bytes -= letter.size
        if failure and (not again or failure.status != 404) and not self._closed:  # 404 is a score ahead of its span
            self._warned = True
            warn_once(f"{failure}. The application goes on, but spans or scores may be lost.")

    def _lost(self, cause: str) -> None:
        if not self._warned:  # or the cause has been named already
            warn_once(f"{self._server} is missing some {self._what}: {cause}.")


def _after_fork() -> None:
    for outbox in _outboxes:
        outbox._start()  # what waits is the parent's to send


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
