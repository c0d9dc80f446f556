"""The program of the scoring process: it answers one request at a time, for as long as its parent lives."""

import logging
import os
import pickle
import queue
import signal
import threading
import time
from functools import lru_cache
from typing import IO, Any, NoReturn

from ..common.shield import logger
from ..grounding.scorers import check_arguments
from ..grounding.types import Answer, UnscorableError
from .wire import GREETING, SentTexts, receive, send

_scorer = lru_cache(maxsize=16)(pickle.loads)


def main() -> NoReturn:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The pipes move off the standard streams, where any library might print.
    requests, replies = os.fdopen(os.dup(0), "rb", 0), os.fdopen(os.dup(1), "wb", 0)
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    threading.Thread(target=_watch, args=(os.getppid(),), daemon=True).start()
    logger.addHandler(_Forwarder(replies))
    texts = SentTexts()
    replies.write(GREETING)
    while True:
        scorer, packed = inbox.get()
        send(replies, _reply(scorer, texts.unpack(*packed)))


def _reply(scorer: bytes | None, answer: Answer | None) -> tuple[str, object]:
    """With no answer, the scorer is loaded. With no scorer, the answer's arguments are checked."""
    try:
        if answer is None:
            return "result", scorer and _scorer(scorer).load()
        return "result", _scorer(scorer).score(answer) if scorer else check_arguments(answer)
    except UnscorableError as error:
        return "unscorable", error.args
    except Exception as error:  # its message may quote the answer
        return "raised", type(error).__name__


def _listen(requests: IO[bytes], inbox: queue.SimpleQueue[Any]) -> NoReturn:
    """Reads beside the scoring, so that the end of the parent is noticed in the middle of a score."""
    try:
        while True:
            inbox.put(receive(requests))
    finally:
        os._exit(0)


def _watch(parent: int) -> NoReturn:
    """The pipe stays open after the parent's end if native code has forked a copy of the parent."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(0)


class _Forwarder(logging.Handler):
    """Hands warnings, such as that of a download, to the application's log."""

    def __init__(self, replies: IO[bytes]) -> None:
        super().__init__(logging.WARNING)
        self._replies = replies

    def emit(self, record: logging.LogRecord) -> None:
        send(self._replies, ("warning", record.getMessage()))
