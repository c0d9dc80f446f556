"""Runs the user's redaction function on each string as it was written, within bounds of time and threads."""

import asyncio
import contextvars
import json
import os
import re
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache, partial
from typing import Any

from ..common.shield import warn_once
from ..common.threads import start_call

WITHHELD = "[withheld: redaction failed]"

Redact = Callable[[str], str]

_CHARACTERS_A_SECOND = 250_000  # a value gets a second, and more if it is long
_MOST_CALLS = 16  # at once
_LOOP_SECONDS = 0.005  # that an event loop waits, which is enough for a quick function
_LONG_BACKLOG = 200
_OLDEST_SECONDS = 10.0  # in the backlog
_DEEPEST = 6  # strings inside strings

# A quoted string as JSON or Python writes one, or a number in a JSON object or array.
_LITERAL = re.compile(
    r"""(?<![\w\\])b?(?:"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')|(?<=[\[,:]) ?-?\d[\d.]*+(?=\s*[,\]}])"""
)
_QUOTING = re.compile(r"""["'\\]""")
_ESCAPE = re.compile(r"""(?:\\u[\da-fA-F]{4})+|(?:\\x[\da-fA-F]{2})+|\\U000[\da-fA-F]{5}|\\[\\/'"bfnrtv]""", re.ASCII)

# Keys and values that give messages their shape, and that readers need even if all content is redacted.
_SHAPE = dict.fromkeys(("parts", "content", "id", "name", "arguments", "response", "is_error", "uri", "score"), ()) | {
    "role": ("system", "user", "assistant", "tool"),
    "type": (
        *("text", "reasoning", "tool_call", "tool_call_response", "blob", "uri", "function"),
        *("document", "server_tool_call", "server_tool_call_response"),
    ),
    "modality": ("image", "audio", "video", "file"),
    "source": ("summarization", "groundlens_guard"),
    "finish_reason": ("stop", "length", "content_filter", "tool_call", "error"),
}


class _Threads:
    def __init__(self) -> None:
        self.slots = threading.Semaphore(_MOST_CALLS)
        self.pool = ThreadPoolExecutor(4, "groundlens-redaction")  # its jobs end in time, so it cannot block an exit
        self.backlog: set[Future[None]] = set()


_threads = _Threads()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=partial(_Threads.__init__, _threads))


def redacted(value: Any, redact: Redact, overdue: set[Future[Any]]) -> Any:
    """A JSON value with its content redacted, or else withheld. `overdue` keeps the calls that hang."""
    seconds, slots = 1 + len(str(value)) // _CHARACTERS_A_SECOND, _threads.slots
    deadline = time.monotonic() + seconds

    @cache  # for this value alone, since what the function hides may change
    def checked(text: str) -> str:
        if time.monotonic() > deadline:
            raise TimeoutError
        if not isinstance(changed := redact(text), str):
            raise TypeError("a redaction function returns a string")
        return changed

    if not overdue and slots.acquire(timeout=seconds):
        call = start_call(lambda: _map_content(value, partial(_as_written, checked, _DEEPEST)))
        call.add_done_callback(lambda _: slots.release())
        try:
            return call.result(deadline - time.monotonic())
        except Exception as error:
            overdue.add(call)
            call.add_done_callback(overdue.discard)
            warn_once(f"The redaction function failed with {type(error).__name__}; content is withheld")
    return _map_content(value, lambda _: WITHHELD)


def off_the_loop(job: Callable[[bool], None]) -> None:
    """Run a job that redacts: now or, if that could stall an event loop, soon. It is told whether it is too late."""
    backlog, began = _threads.backlog, time.monotonic()
    try:
        asyncio.get_running_loop()
        run = contextvars.copy_context().run
        future = _threads.pool.submit(run, lambda: job(time.monotonic() - began > _OLDEST_SECONDS))
    except RuntimeError:  # no loop, or the interpreter is exiting
        return job(False)
    backlog.add(future)
    future.add_done_callback(backlog.discard)
    if not 1 < len(backlog) < _LONG_BACKLOG:  # behind a long one, waiting leaves the interpreter to the pool
        wait([future], _LOOP_SECONDS)
    return None


def drain(timeout: float) -> bool:
    """Wait for the jobs that `off_the_loop` put off, and so for the end of their spans."""
    return not wait(_threads.backlog.copy(), timeout).not_done


def _map_content(value: Any, change: Redact) -> Any:
    """Change every string, key and number. A number that comes back as it was stays a number."""
    if isinstance(value, dict):
        return {
            key if key in _SHAPE else _map_content(key, change): (
                item if item in _SHAPE.get(key, ()) else _map_content(item, change)
            )
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_map_content(item, change) for item in value]
    if value is None or isinstance(value, bool):
        return value
    return value if (changed := change(str(value))) == str(value) else changed


def _as_written(redact: Redact, depth: int, text: str) -> str:
    """Redact the strings that are quoted in a text, and then the text, in which a pattern may span several."""

    def literal(match: re.Match[str]) -> str:
        source = match[0]
        if source[-1].isdigit():
            written = source.strip()
            changed = redact(written) if is_json else written
        else:
            written = _unescaped(source.removeprefix("b")[1:-1])
            changed = _as_written(redact, depth - 1, written)
        if changed == written:
            return source
        return repr(changed) if source[-1] == "'" else json.dumps(changed, ensure_ascii=False)

    is_json = text.lstrip()[:1] in ("{", "[")
    if not is_json and not _QUOTING.search(text):
        return redact(text)
    result = loose = redact(_LITERAL.sub(literal, text) if depth else text)
    # Escapes outside any pair of quotes, as in a repr that was cut short, may still hide something.
    for _ in range(depth):
        if loose == (loose := _unescaped(loose)):
            break
        if (changed := redact(loose)) != loose:
            result = loose = changed
    return result


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(_characters, text)


def _characters(escapes: re.Match[str]) -> str:
    text = escapes[0].replace("\\/", "/").encode().decode("unicode_escape")
    with suppress(UnicodeError):  # the repr of bytes spells a character in several escapes, and JSON an emoji in two
        if escapes[0][1] == "x":
            return text.encode("latin-1").decode()
        return text.encode("utf-16", "surrogatepass").decode("utf-16")
    return text
