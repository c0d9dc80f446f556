"""XML that holds data, read as records."""

import re
from xml.etree import ElementTree

from .records import Builder

_XML = re.compile(r"<[?A-Za-z]")


def read_xml(text: str, builder: Builder) -> bool:
    """False, with nothing added, for any other text. Tags within a sentence make it prose."""
    if not (_XML.match(text) and text.endswith(">")) or "<!DOCTYPE" in text:
        return False
    try:
        root = ElementTree.fromstring(text if text.startswith("<?") else f"<_>{text}</_>")
    except (ElementTree.ParseError, ValueError):
        return False
    if any((element.tail or "").strip() or (len(element) and (element.text or "").strip()) for element in root.iter()):
        return False
    pending: list[ElementTree.Element | None] = [root]
    while pending:
        if (element := pending.pop()) is None:
            builder.close()
        elif len(element) or element.attrib:
            is_list = len(element) > 1 and len({child.tag for child in element}) == 1
            builder.open("" if builder.record.is_list else _local(element.tag), is_list=is_list)
            for name, value in (*element.attrib.items(), (element.tag, element.text or "")):
                builder.add(_local(name), value)
            pending += [None, *reversed(element)]
        else:
            builder.add(_local(element.tag), element.text or "null")
    return True


def _local(name: str) -> str:
    return name.rpartition("}")[2].strip("_")
