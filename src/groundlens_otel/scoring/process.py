"""One scoring process, as the application sees it."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, cast

from ..common.alarms import call_later
from ..common.shield import warn_once
from ..grounding.forks import unforked
from ..grounding.types import UnscorableError
from ..internals.greenlets import SpawnedProcess, popen_would_fork
from .failures import scorer_failed, scorer_timed_out
from .wire import GREETING, Parcel, SentTexts, receive, send

_START_SECONDS = 60.0
# Not `multiprocessing`: it imports the application's `__main__`, and refuses to start from a pool's worker.
_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__package__}.child import main; main()"
_NOTHING = Parcel(None)


class NoProcessError(Exception):
    """This application cannot start a scoring process."""


class ScoringProcess:
    """For one thread at a time. Once it has failed, `alive` is False and it is of no more use."""

    def __init__(self) -> None:
        self.texts = SentTexts()
        self._loaded: set[bytes] = set()
        self._greeted = self._timed_out = False
        # In a frozen or embedded interpreter, `sys.executable` is the application itself.
        if getattr(sys, "frozen", False) or not Path(sys.executable or "").name.lower().startswith(("python", "pypy")):
            raise NoProcessError
        try:
            with unforked:  # a copy of the application would keep the process's ends of the pipes open
                self._child = _spawn()
        except Exception as error:  # a sandbox may refuse in any way
            raise NoProcessError from error
        self._requests, self._replies = cast(IO[bytes], self._child.stdin), cast(IO[bytes], self._child.stdout)

    @property
    def alive(self) -> bool:
        return not (self._timed_out or self._requests.closed) and self._child.poll() is None

    def load(self, scorer: bytes | None, seconds: float) -> None:
        """Wait until the process has started, and has loaded the pickled `scorer`."""
        if (key := scorer or b"") not in self._loaded:
            self.request(scorer, _NOTHING, max(seconds, _START_SECONDS))
            self._loaded.add(key)

    def request(self, scorer: bytes | None, answer: Parcel, seconds: float) -> Any:
        """The reply. If none has come in so many seconds, the process is killed, which also ends the wait."""
        cancel = call_later(seconds, self._time_out)
        try:
            kind, value = self._exchange(scorer, answer)
        except BaseException as error:  # also Ctrl-C, after which the next reply would be to this request
            if self._requests.closed:
                raise UnscorableError("shutdown", "The application is exiting.") from None
            if isinstance(error, EOFError | OSError):
                raise self._cause_of_death(seconds) from None
            self.stop()
            raise
        finally:
            cancel()
        if kind == "result":
            return value
        raise UnscorableError(*value) if kind == "unscorable" else scorer_failed(value)

    def stop(self) -> None:
        self._requests.close()
        self._child.kill()
        self.disown()
        self._child.wait()

    def retire(self) -> None:
        """Let an idle process end by itself: a server that reaps all of its children logs one that was killed."""
        self.disown()
        call_later(2, self.stop)

    def disown(self) -> None:
        """Close our ends of the pipes."""
        for pipe in (self._requests, self._replies):
            with suppress(OSError):
                pipe.close()

    def _exchange(self, scorer: bytes | None, answer: Parcel) -> tuple[str, Any]:
        while not self._greeted:  # a `sitecustomize` may have printed first
            if not (line := self._replies.readline()):
                raise EOFError
            self._greeted = line.endswith(GREETING)
        send(self._requests, (scorer, self.texts.pack(answer)))
        while (reply := receive(self._replies))[0] == "warning":
            warn_once(reply[1])
        return cast(tuple[str, Any], reply)

    def _time_out(self) -> None:
        self._timed_out = True
        self._child.kill()

    def _cause_of_death(self, seconds: float) -> Exception:
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(1)  # for its own exit status
        self.stop()
        if self._timed_out:
            return scorer_timed_out(seconds)
        if not self._greeted and (self._child.returncode or 0) >= 0:
            return NoProcessError()
        warn_once("The scoring process died, perhaps for want of memory. Its answer goes unscored; another is started")
        return UnscorableError("error", "The scoring process died.")


def _spawn() -> "subprocess.Popen[bytes] | SpawnedProcess":
    # The path is given as arguments, since PYTHONPATH may hold a `sitecustomize` that instruments the process.
    path = [entry or os.curdir for entry in sys.path if isinstance(entry, str)]
    command = [sys.executable, "-P", "-c", _PROGRAM, *path]
    environment = {"OPENBLAS_NUM_THREADS": "1", **os.environ, "PYTHONPATH": ""}
    if popen_would_fork():
        return SpawnedProcess(command, environment)
    out_of_the_terminal: dict[str, Any] = {"start_new_session": True}
    if sys.platform == "win32":
        out_of_the_terminal = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
    return subprocess.Popen(
        command,
        bufsize=0,  # a buffer has a lock, which a fork could copy while it is held
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=environment,
        **out_of_the_terminal,
    )
