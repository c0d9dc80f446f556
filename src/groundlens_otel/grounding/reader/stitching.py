"""Doubt for an answer that copies its source, in pieces from different sentences.

Such an answer goes wrong by joining what does not belong together. The models do not learn this, as the answers that
they are fitted on are written in their own words.
"""

import numpy as np

from .signals import Signals

# The most hazard that each kind of stitching adds to an answer: enough to rank it, too little to flag it.
_SEAM, _SPLICE = 0.03, 0.1
# An answer begins to count as an extract, and counts fully, with these shares of its words and word pairs copied.
_COPIED = {"copied_1": (0.9, 0.96), "copied_2": (0.72, 0.86)}
_FEWEST_WORDS = 4


def stitching(claims: list[Signals]) -> list[float]:
    extractive = float(bool(claims))
    for name, bounds in _COPIED.items() if claims else ():
        share = np.mean([claim.overall[name] * (1 - claim.overall["fields"]) for claim in claims])
        extractive *= float(np.interp(share, bounds, (0, 1)))
    hazards = []
    for claim in claims:
        seams = (1 - claim.overall["copied_3"]) + (1 - claim.by_word["in_best_1"].mean())
        hazard = _SEAM * np.tanh(2 * seams) + _SPLICE * claim.overall["splices"]
        hazards.append(float(extractive * hazard / len(claims) ** 0.5) * (len(claim.words) >= _FEWEST_WORDS))
    return hazards
