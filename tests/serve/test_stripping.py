"""The Collector's list of content keeps up with ours. tests/stack runs it in the real Collector."""

import inspect
import re

from groundlens_otel.telemetry import attributes
from tests.support import ROOT


def test_every_attribute_that_holds_content_is_stripped():
    sections = re.findall(r"^#.*present only with capture on\n((?:.+\n)+)", inspect.getsource(attributes), re.MULTILINE)
    names = {name for section in sections for name in re.findall(r'= "(.+?)"', section)} - {attributes.TRUNCATED}
    config = (ROOT / "collector-config/production.yaml").read_text().replace("\\\\", "\\")
    patterns = re.findall(r'delete_matching_keys\(span\.attributes, "(.+)"\)', config)
    assert attributes.INPUT_MESSAGES in names
    assert [name for name in names if not any(re.search(pattern, name) for pattern in patterns)] == []
