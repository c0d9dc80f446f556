"""The source keeps to the layout in docs/architecture.md. import-linter checks the layers."""

import ast
from collections import Counter
from graphlib import TopologicalSorter

from tests.support import ROOT

PACKAGE = ROOT / "src/groundlens_otel"
MODULES = {
    tuple(part for part in path.relative_to(PACKAGE).with_suffix("").parts if part != "__init__"): path
    for path in PACKAGE.rglob("*.py")
    if "_pb2" not in path.name
}
TREES = {name: ast.parse(path.read_text("utf-8")) for name, path in MODULES.items()}


def imported(name):
    """The project's modules that one imports, for types or inside a function too."""
    package = name if MODULES[name].name == "__init__.py" else name[:-1]
    for node in ast.walk(TREES[name]):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = (*package[: len(package) - node.level + 1], *(node.module.split(".") if node.module else ()))
            yield from ((*base, alias.name) if (*base, alias.name) in MODULES else base for alias in node.names)


def test_only_the_ways_in_lie_at_the_top():
    assert {path.stem for path in PACKAGE.glob("*.py")} == {
        *("__init__", "instrumentor", "callback", "assembly", "provider", "settings"),
        *("testing", "pytest_plugin", "scripted", "attributes"),
    }


def test_no_imports_go_in_a_circle_inside_a_package():
    inside = {name: {other for other in imported(name) if other[:1] == name[:1]} - {name} for name in MODULES}
    assert set(TopologicalSorter(inside).static_order()) >= set(MODULES)


def test_no_name_means_two_things():
    # A command is named for the package that it runs, and a module at the top may stand for one that moved.
    modules = Counter(name[-1] for name in MODULES if name and name[0] not in ("cli", "attributes"))
    classes = Counter(node.name for tree in TREES.values() for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in (modules + classes).items() if count > 1 and not name.startswith("_")] == []
