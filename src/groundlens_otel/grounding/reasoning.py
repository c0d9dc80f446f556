"""A model's thinking, which some models write between tags in the reply itself, is no part of its answer."""

import re

# A tag in backticks is being talked about, not used.
_TAG = re.compile(r"(?<!`)<(/?)(?:think|thinking|thought|reasoning|scratchpad)>(?!`)", re.I)
_VISIBLE = re.compile(r"[^\r\n]")


def without_reasoning(text: str) -> str:
    """The text with its thinking, and the tags around it, blanked with spaces. Every offset stays the same.

    A tag that is never closed runs to the end. A closing tag that was never opened ends thinking that began with the
    text, as it does where the chat template writes the opening tag.
    """
    parts: list[str] = []
    done = depth = 0
    for tag in _TAG.finditer(text):
        if not tag[1]:
            if not depth:
                parts.append(text[done : tag.start()])
                done = tag.start()
            depth += 1
        elif depth or not parts:
            depth = max(depth - 1, 0)
            parts.append(_VISIBLE.sub(" ", text[done : tag.end()]))
            done = tag.end()
    return "".join((*parts, _VISIBLE.sub(" ", text[done:]) if depth else text[done:]))
