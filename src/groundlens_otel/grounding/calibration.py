"""Calibration files: thresholds, weights and a DGI direction, fitted to a user's own examples."""

import json
import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .hub import DEFAULT_MODEL, DIMENSIONS, needs_sentence_transformers

VERSION = 2  # version 1 has no weights
METHODS = {"claims": ("claims",), "nli": ("nli",), "geometric": ("sgi", "dgi")}

_LARGEST_FILE = 1_000_000
_HEAVIEST = 100


@dataclass(frozen=True, slots=True)
class Calibration:
    """`thresholds` pairs a method with the raw value below which it flags. Whatever is missing keeps its default.

    `weights` gives a method, the name of a signal, and what one unit of that signal adds to the log odds of a fault.
    """

    thresholds: tuple[tuple[str, float], ...] = ()
    direction: tuple[float, ...] = ()
    weights: tuple[tuple[str, str, float], ...] = ()

    def weights_for(self, method: str) -> dict[str, float]:
        return {signal: weight for owner, signal, weight in self.weights if owner == method}

    def to_json(self, model: str) -> str:
        document = {
            "version": VERSION,
            "model": model_identity(model),
            "thresholds": dict(self.thresholds),
            "dgi_direction": self.direction,
            "weights": {method: self.weights_for(method) for method, *_ in self.weights},
        }
        return json.dumps(document) + "\n"


def read_calibration(path: str | os.PathLike[str], scorer: str, model: str) -> Calibration:
    """Raises ValueError unless the file is a calibration that this scorer and model can use."""
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"calibration must be the path of a file from `groundlens-otel calibrate`, not {path!r}")
    try:
        with Path(path).expanduser().open("rb") as file:
            content = file.read(_LARGEST_FILE + 1)
        if len(content) > _LARGEST_FILE:
            raise ValueError("it is larger than 1 MB")
        return _parse(json.loads(content), scorer, model)
    except OSError as error:
        raise ValueError(f"calibration file {path}: {error.strerror}") from error
    except json.JSONDecodeError as error:
        raise ValueError(f"calibration file {path}: it is not JSON ({error})") from error
    except (ValueError, RecursionError, OverflowError) as error:
        raise ValueError(f"calibration file {path}: {error}") from error


def _parse(document: Any, scorer: str, model: str) -> Calibration:
    if not isinstance(document, dict) or "version" not in document:
        raise ValueError("it has no version, so `groundlens-otel calibrate` did not write it")
    if document["version"] not in (1, VERSION):
        raise ValueError(f"it has version {document['version']!r}, and this release reads versions 1 and {VERSION}")
    if unknown := document.keys() - {"version", "model", "thresholds", "dgi_direction", "weights"}:
        raise ValueError(f"it has the unknown key {min(unknown)!r}")
    if document.get("model") != model_identity(model):
        raise ValueError(f"it was fitted with the model {document.get('model')!r}, not {model_identity(model)!r}")
    thresholds, direction = document.get("thresholds"), document.get("dgi_direction", [])
    if not isinstance(thresholds, dict) or not all(map(_is_threshold, thresholds.items())):
        raise ValueError("thresholds must give claims or nli a number between 0 and 1, and sgi or dgi any number")
    if not isinstance(direction, list) or not all(map(_is_number, direction)) or (direction and not any(direction)):
        raise ValueError("dgi_direction must be a list of numbers, not all zero")
    if direction and model_identity(model) == DEFAULT_MODEL and len(direction) != DIMENSIONS:
        raise ValueError(f"dgi_direction must have {DIMENSIONS} numbers, not {len(direction)}")
    if not direction and thresholds.keys().isdisjoint(METHODS[scorer]):
        raise ValueError(f"it has nothing for the scorer {scorer}; run `groundlens-otel calibrate --scorer {scorer}`")
    return Calibration(tuple(thresholds.items()), tuple(direction), _weights(document.get("weights", {})))


def _weights(by_method: Any) -> tuple[tuple[str, str, float], ...]:
    is_nested = isinstance(by_method, dict) and all(isinstance(own, dict) for own in by_method.values())
    weights = [(method, *item) for method, own in by_method.items() for item in own.items()] if is_nested else []
    if not is_nested or not all(
        m in ("claims", "nli") and _is_number(w) and abs(w) <= _HEAVIEST for m, _, w in weights
    ):
        raise ValueError(
            f"weights must give claims or nli a map of signals to numbers from -{_HEAVIEST} to {_HEAVIEST}"
        )
    return tuple(weights)


def model_identity(model: str) -> str:
    """A name for the model that is the same whether it is loaded from the hub or from a copy in a folder."""
    return Path(model).name if needs_sentence_transformers(model) else DEFAULT_MODEL


def _is_threshold(item: tuple[str, Any]) -> bool:
    method, value = item
    return _is_number(value) and (method in METHODS["geometric"] or (method in ("claims", "nli") and 0 < value < 1))


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)
