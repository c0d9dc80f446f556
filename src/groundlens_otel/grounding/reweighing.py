"""Learns from labelled answers how much more, or less, each kind of doubt should count."""

from collections.abc import Sequence

import numpy as np

from .doubts import Doubt

_SPREAD = 1.5  # before any label, a weight is expected to lie within about this of zero
_STEPS, _RATE = 300, 0.1
_LEAST_HAZARD = 0.02  # a fault that nothing doubted teaches nothing about the doubts


def reweigh(answers: Sequence[Sequence[Doubt]], wrong: Sequence[bool]) -> dict[str, float]:
    """The weights, by signal, under which the labels are likeliest. Few labels leave them near zero."""
    doubts = [doubt for own in answers for doubt in own]
    names = sorted({name for doubt in doubts for name in doubt.signals})
    if not names or len(set(wrong)) < 2:
        return {}
    owners = np.repeat(np.arange(len(answers)), [len(own) for own in answers])
    signals = np.array([[doubt.signals.get(name, 0) for name in names] for doubt in doubts])
    logits, factors = np.array([(doubt.logit, doubt.factor) for doubt in doubts]).T
    weights, squares = np.zeros(len(names)), np.full(len(names), 1e-8)
    for _ in range(_STEPS):
        shifted = logits + signals @ weights
        hazards = np.bincount(owners, factors * np.logaddexp(0, shifted), len(answers)) + _LEAST_HAZARD
        # The loss is the hazard of a right answer, and -log(1 - exp(-hazard)) of a wrong one.
        slopes = np.where(wrong, -1 / np.expm1(np.minimum(hazards, 50)), 1)
        gradient = signals.T @ (slopes[owners] * factors * (1 + np.tanh(shifted / 2)) / 2) + weights / _SPREAD**2
        squares = 0.9 * squares + 0.1 * gradient**2
        weights -= _RATE * gradient / np.sqrt(squares + 1)
    return {name: round(float(weight), 3) for name, weight in zip(names, weights, strict=True) if abs(weight) >= 0.01}
