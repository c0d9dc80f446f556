"""Tells an answer, which is meant for a person, from a working step."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import PurePosixPath

from ..common.shield import warn_once
from ..grounding.reasoning import without_reasoning
from ..grounding.types import ToolCall
from .messages import Message, parsed

ROLES = ("answer", "working", "skip")


def _set(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


# Words in the names of nodes, schemas, keys, tools and arguments.
_DECIDING = _set("planner replan replanner router routing grader grading classify classifier classification intent")
_DECISIONS = _DECIDING | _set(
    "plan route grade next goto destination datasource label relevance relevant binary verdict decision "
    "steps subtasks todos query queries keywords sql critique reflection"
)
_BESIDE_A_DECISION = _set(
    "reason reasoning rationale explanation confidence thought thoughts score category sentiment is needs type action "
    "make create generate write rewrite rewritten transform expand search research node step agent worker "
    "question questions document documents doc docs answer request hallucination hallucinations"
)
_REWRITING = _set("rewrite rewriter rewritten transform rephrase expand decompose")
_ANSWERS = _set("answer response reply respond summary report message")
_PROSE = _ANSWERS | _set("body text content contents comment note notes description html markdown memory fact")
_WORKING_ARGUMENTS = _DECISIONS | _set(
    "task request instruction instructions prompt question goal objective topic input command cmd code script patch "
    "diff pattern thought reason reasoning old new"
)
_WORKING_TOOLS = _set(
    "task delegate transfer handoff agent subagent ask consult think thinking reflect todo todos plan search query "
    "find lookup run exec execute bash shell python sql translate type fill"
)
_ACTIONS = _WORKING_TOOLS | _set(
    "get list read write edit create update delete send cancel fetch grep glob open click navigate to conduct"
)
_PROSE_FILES = ("", ".md", ".markdown", ".txt", ".rst", ".html", ".htm", ".tex", ".docx", ".pdf")

_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_FENCED = re.compile(r"```(\w*)\n(.*?)\n?```", re.DOTALL)
_LABEL = re.compile(r"[\"'`]?([A-Za-z][A-Za-z_-]*)[\"'`]?")
_ASKS_FOR_A_DECISION = re.compile(
    r"\b(?:classify|categori[sz]e|(?:you are an?|act as an?) (?:\w+ )?(?:router|classifier|grader|planner)|"
    r"route (?:the|this|a|each)|re-?write (?:the|this|a) (?:\S+ )?(?:query|question)|"
    r"(?:make|write|create|devise|come up with) an? (?:[\w-]+ ){0,4}plan)\b",
    re.IGNORECASE,
)
_WORKING_TEXT = re.compile(
    r"[#* ]*(?:(?:here(?: is|'s) )?(?:my |the |research )?plan\b[* ]*(?::|\n)|"
    r"(?:thought|action)[*]*:(?!.*final answer))|"
    r"(?:step )?1[.):] +\**(?:search|look up|retrieve|fetch|query|gather|research|identify)\b|"
    r"(?-i:SELECT\s.*\sFROM\s|WITH \w+ AS \()",
    re.IGNORECASE | re.DOTALL,
)
_CODE_LINE = re.compile(
    r"[;{}(\[]$|\w\(.*\)[,:]?$|\w ?[=!+]?= ?[\w\"'\[{(]|"
    r"^\s*(?:(?:def|class|import|return) \S|from \S+ import|#include|#!|(?:if|elif|else|for|while|try|except)\b.*:$)"
)
_FEWEST_WORDS = 4  # of prose
_FEWEST_WORDS_UNNAMED = 25  # in an argument whose name says nothing
_LOOKED_AT = 2000  # characters of a text that show what kind it is


@dataclass(frozen=True)
class Roles:
    """The application's settings, by glob. The first that matches counts."""

    by_node: Sequence[tuple[str, str]] = ()
    answer_arguments: Sequence[tuple[str, Sequence[str]]] = ()

    def stated(self, node: str, in_metadata: object = None) -> str | None:
        if in_metadata is not None:
            if (role := str(in_metadata).strip().lower()) in ROLES:
                return role
            warn_once("The metadata key groundlens_role must be answer, working or skip; it is ignored")
        return next((role for glob, role in self.by_node if node == glob or fnmatchcase(node, glob)), None)

    def marked(self, call: ToolCall, runnable: Collection[str] = (), is_format: bool = False) -> ToolCall:
        """The call with its `answer_arguments`.

        `runnable` names the tools that the graph can run, and `is_format` says that the tool is an output schema.
        """
        listed = next((names for glob, names in self.answer_arguments if fnmatchcase(call.name, glob)), None)
        if listed is not None:
            names = [name for name in listed if name in call.arguments]
        elif is_format or _is_an_output_schema(call.name, runnable):
            names = [] if _is_a_decision(call.name, call.arguments) else list(call.arguments)
        else:
            names = [name for name in call.arguments if _is_for_a_person(call, name)]
        return replace(call, answer_arguments=tuple(names)) if names else call


def infer_role(node: str, prompt: Sequence[Message], reply: Message, schema_name: str = "") -> str:
    """`reply` has its calls marked. In doubt it is an answer, since that is judged more strictly."""
    if reply.tool_calls:
        return "answer" if any(call.answer_arguments for call in reply.tool_calls) else "working"
    text = without_reasoning(reply.text).strip()
    if fenced := _FENCED.fullmatch(text):
        if fenced[1] not in ("", "json", "markdown", "text"):
            return "working"
        text = fenced[2]
    if isinstance(fields := parsed(text), dict):
        return "working" if _is_a_decision(schema_name or node, fields) else "answer"
    if not text or _names_a_decision(node) or _WORKING_TEXT.match(text[:_LOOKED_AT]):
        return "working"
    if (label := _LABEL.fullmatch(text)) and (label[1].islower() or "_" in label[1] or label[1] == "FINISH"):
        return "working"
    # A system prompt that asks for a decision may go on to ask for more, so only its opening counts.
    ends = [*prompt[:1], *prompt[1:][-1:]]
    asked = ends if label or len(ends) == 1 else [message for message in ends if message.role == "system"]
    openings = (message.text[: _LOOKED_AT if label else 60] for message in asked if message.role != "tool")
    return "working" if any(map(_ASKS_FOR_A_DECISION.search, openings)) else "answer"


def is_prose(text: str, fewest_words: int = _FEWEST_WORDS) -> bool:
    text = text[:_LOOKED_AT]
    lines = [line for line in _FENCED.sub("", text).splitlines() if line.strip()]
    # Scripts that are written without spaces take about three bytes more for each character.
    count = len(text.split()) + (len(text.encode(errors="replace")) - len(text)) // 6
    return count >= fewest_words and 4 * sum(bool(_CODE_LINE.search(line)) for line in lines) < max(len(lines), 1)


def may_come_back(call: ToolCall, argument: str) -> bool:
    """Whether an argument's prose is to be looked for in later texts.

    A query is not, since a search may well return the very words that it looked for. Nor is a program's source.
    """
    is_query = _words(argument) & {"query", "queries", "q", "keywords", "pattern", "old", "search"}
    return not is_query and all(file.suffix in (*_PROSE_FILES, ".json", ".csv") for file in _files(call))


def _files(call: ToolCall) -> list[PurePosixPath]:
    paths = (path for key, path in call.arguments.items() if _words(key) & {"path", "filename"})
    return [PurePosixPath(path.lower()) for path in paths if isinstance(path, str)]


@lru_cache(maxsize=1024)
def _words(name: str) -> frozenset[str]:
    return frozenset(word.lower() for word in _NAME_WORD.findall(name[:200]))


def _names_a_decision(name: str) -> bool:
    """`grade_documents` and `make_plan` do; `plan_trip` does not."""
    words = _words(name)
    if words & _REWRITING and words & {"question", "questions", "query", "queries"}:
        return True
    is_answer = words & _ANSWERS and not words & {"grade", "grader"}
    return not is_answer and bool(
        words & _DECIDING or (words & _DECISIONS and words <= _DECISIONS | _BESIDE_A_DECISION)
    )


def _is_a_decision(name: str, fields: dict[str, object] | Collection[str]) -> bool:
    """Whether a structured reply is a route, grade, plan or query. One that also holds a reply for a person is not."""
    keys = [_words(str(key)) for key in fields]
    if any(words and words <= _ANSWERS | {"final", "text", "user", "to"} for words in keys):
        return False
    deciding = sum(bool(words & _DECISIONS or words <= _BESIDE_A_DECISION) for words in keys)
    return _names_a_decision(name) or 2 * deciding > len(keys)


def _is_an_output_schema(name: str, runnable: Collection[str]) -> bool:
    """Such a tool is named for its class, or for giving the answer, and nothing runs it."""
    words = _words(name)
    if words & _ANSWERS and words <= _ANSWERS | {"final", "submit", "give", "to", "user", "format", "structured"}:
        return True
    if name in runnable or not name[:1].isupper() or name.isupper():
        return False
    return not words & _ACTIONS or name.endswith(("Result", "Results", "Answer", "Response"))


def _is_for_a_person(call: ToolCall, argument: str) -> bool:
    name, value = _words(argument), call.arguments[argument]
    if not isinstance(value, str) or (" " not in value.strip() and value.isascii()):
        return False
    if name & _WORKING_ARGUMENTS or _words(call.name) & _WORKING_TOOLS:
        return False
    if any(file.suffix not in _PROSE_FILES or _words(file.stem) & {"plan", "todo", "todos"} for file in _files(call)):
        return False
    return is_prose(value, _FEWEST_WORDS if name & _PROSE else _FEWEST_WORDS_UNNAMED)
