"""A program written against a release keeps working. Lines are added to the fixture, and never taken out.

To list today's surface: python -m tests.test_public_api
"""

import inspect
from dataclasses import fields, is_dataclass

import typer

import groundlens_otel
from groundlens_otel import assembly, attributes, policy
from groundlens_otel.cli.app import app
from groundlens_otel.grounding import UnscorableError
from groundlens_otel.settings import Settings
from tests.support import ROOT


def parameters(name, function):
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind is parameter.KEYWORD_ONLY:
            yield f"{name}(*, {parameter.name})"
        elif parameter.kind is parameter.POSITIONAL_OR_KEYWORD and parameter.name not in ("self", "cls"):
            yield f"{name}({position}: {parameter.name})"


def members(name, value):
    yield name
    if inspect.isfunction(value):
        yield from parameters(name, value)
    elif inspect.isclass(value):
        if is_dataclass(value):
            yield from (f"{name}.{field.name}" for field in fields(value) if not field.name.startswith("_"))
        if inspect.isfunction(vars(value).get("__init__")):
            yield from parameters(name, value.__init__)
        for key, member in vars(value).items():
            if not key.startswith("_"):
                yield from members(f"{name}.{key}", getattr(member, "__func__", member))


def commands(name, command):
    yield name
    yield from (f"{name} {flag}" for option in command.params for flag in option.opts if flag.startswith("-"))
    for key, child in getattr(command, "commands", {}).items():
        yield from commands(f"{name} {key}", child)


def surface():
    exported = {name: getattr(groundlens_otel, name) for name in groundlens_otel.__all__}
    exported |= {f"assembly.{name}": getattr(assembly, name) for name in assembly.__all__}
    exported |= {"policy.ApprovalRequest": policy.ApprovalRequest, "grounding.UnscorableError": UnscorableError}
    return {
        *(line for name, value in exported.items() for line in members(name, value)),
        *commands("groundlens-otel", typer.main.get_command(app)),
        *(f"instrument({option.name}) ${option.metadata['variable']}" for option in fields(Settings)),
        *(
            f"telemetry {value}"
            for name, value in vars(attributes).items()
            if name.isupper() and isinstance(value, str)
        ),
    }


def test_nothing_public_is_lost_or_added_unawares():
    assert surface() == set((ROOT / "tests/fixtures/public-api.txt").read_text().splitlines())


if __name__ == "__main__":
    print(*sorted(surface()), sep="\n")
