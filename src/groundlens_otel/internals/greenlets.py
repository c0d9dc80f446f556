"""Starts a process under gevent. Its own Popen forks, and the application's greenlets then run on in the copy."""

import io
import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any


def popen_would_fork() -> bool:
    monkey = sys.modules.get("gevent.monkey")
    return monkey is not None and monkey.is_module_patched("subprocess") and hasattr(os, "posix_spawn")


class SpawnedProcess:
    """As much of Popen as we use: piped input and output, no error output, and a process group of its own."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self.returncode: int | None = None
        (its_input, stdin), (stdout, its_output) = os.pipe(), os.pipe()
        self.stdin, self.stdout = _YieldingPipe(stdin, "wb"), _YieldingPipe(stdout, "rb")
        actions: list[tuple[Any, ...]] = [
            (os.POSIX_SPAWN_DUP2, its_input, 0),
            (os.POSIX_SPAWN_DUP2, its_output, 1),
            (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0),
        ]
        try:
            for descriptor in (int(path.name) for path in Path("/dev/fd").iterdir()):
                with suppress(OSError):  # that of the listing itself is gone
                    if descriptor > 2 and os.get_inheritable(descriptor):
                        actions.append((os.POSIX_SPAWN_CLOSE, descriptor))
            self._pid = os.posix_spawn(command[0], list(command), environment, file_actions=actions, setpgroup=0)
        finally:
            os.close(its_input)
            os.close(its_output)

    def poll(self) -> int | None:
        if self.returncode is None:
            try:
                pid, status = os.waitpid(self._pid, os.WNOHANG)
                self.returncode = os.waitstatus_to_exitcode(status) if pid else None
            except ChildProcessError:  # the application has reaped it
                self.returncode = 0
        return self.returncode

    def wait(self, timeout: float = 60) -> None:
        deadline = time.monotonic() + timeout
        while self.poll() is None:
            if time.monotonic() > deadline:
                raise subprocess.TimeoutExpired(str(self._pid), timeout)
            time.sleep(0.005)

    def kill(self) -> None:
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGKILL)


class _YieldingPipe(io.FileIO):
    """Lets other greenlets run while it waits."""

    def __init__(self, descriptor: int, mode: str) -> None:
        super().__init__(descriptor, mode)
        os.set_blocking(descriptor, False)

    def read(self, size: int | None = -1, /) -> bytes:
        return bytes(sys.modules["gevent.os"].nb_read(self.fileno(), size))

    def write(self, data: Any, /) -> int:
        return int(sys.modules["gevent.os"].nb_write(self.fileno(), data))
