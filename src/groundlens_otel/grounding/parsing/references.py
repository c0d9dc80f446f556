"""Finds the marks by which an answer cites its sources."""

import re
from typing import NamedTuple

from .. import lang

_LINK = r"\[(?P<anchor>[^\[\]]{1,120})\]\((?P<url>[^\s()]{4,500}(?:\([^\s()]{0,99}\)[^\s()]{0,99})?)\)"
_MARK = lang.pattern(
    rf"""{_LINK}|</?cite(?: id="(?P<tagged>[^"]{{1,200}})")?>"""
    r"|(?<![\w\]])\[(?P<bracketed>[^\[\]]{1,60})\]|\[(?P<numbered>\^?\d{1,3}(?:[,;–-] ?\d{1,3}){0,9})\]"
    r"|【(?P<cornered>[^【】]{1,40})】"
    r"|\((?:<CITING>:? (?P<named>[^()]{1,200})|(?P<labelled>(?:<SOURCE>|§) ?\d[^()]{0,20}|https?://[^\s()]+))\)"
    r"|\((?P<coded>(?-i:[A-Z]{1,5}-\d{2,6}))\)(?=[.;]|$)"
)
_NUMBERS = lang.pattern(
    r"\^?(?:<SOURCE>[ _:#.]*|§ ?)?(?P<numbers>\d{1,3}(?:\.\d+)*(?:(?:[,;–-]| <AND>) ?\d{1,3})*)(?:†.*)?"
)
_NAMED_SOURCE = lang.pattern("<SOURCE>: *")
_FILE_OR_CODE = re.compile(r"\w[\w/#:-]*[._-][\w./#:-]+")


class Citation(NamedTuple):
    start: int
    end: int
    label: str  # a number, a URL or a name
    is_mark: bool  # its words are no part of the claim, as those of a link may be
    is_certain: bool  # it can be nothing but a citation


def citations_in(text: str) -> list[Citation]:
    found: list[Citation] = []
    for mark in _MARK.finditer(text) if re.search(r"[\[(<【]", text) else ():
        label = (mark[mark.lastgroup] if mark.lastgroup else "").strip()
        if label.startswith("0"):  # an interval, or an index
            continue
        if numbers := _NUMBERS.fullmatch(label):
            found += (Citation(*mark.span(), n, True, True) for n in re.findall(r"[\d.]+", numbers["numbers"]))
        elif "://" in label:
            # A link within a sentence may be what the sentence is about.
            is_last = not text[mark.end() :].lstrip(" )")[:1].isalnum() and "." not in (mark["anchor"] or "")
            found += [Citation(*mark.span(), label, False, True)] * is_last
        elif mark["named"] or mark[0][0] == "<" or _NAMED_SOURCE.match(label):
            is_certain = mark[0][0] != "(" or bool(_NAMED_SOURCE.match(mark[0], 1))  # "(see above)" need not be one
            names = re.split("; ?|,(?! )", _NAMED_SOURCE.sub("", label))
            found += (Citation(*mark.span(), name, is_certain, is_certain) for name in names)
        elif mark["coded"] or _FILE_OR_CODE.fullmatch(label) or (mark["bracketed"] and label[0].isupper()):
            found.append(Citation(*mark.span(), label, False, False))
    return found
