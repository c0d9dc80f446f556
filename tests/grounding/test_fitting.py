from itertools import islice

import numpy as np
import pytest

from groundlens_otel.grounding.checks import CHECKS, Case
from groundlens_otel.grounding.hub import DEFAULT_MODEL
from groundlens_otel.grounding.reader.lexicon import load_lexicon
from groundlens_otel.grounding.reader.network import Network
from groundlens_otel.grounding.reader.signals import read_signals
from training.observed import observe
from training.planting import PLANTERS, planted
from training.turns import turns


def test_a_planted_fault_changes_only_its_span():
    rights = (example for example in islice(turns(), 150) if not example.wrong)
    pairs = [(right.answer.response, wrong) for right in rights for wrong in planted(right, PLANTERS)]
    assert len({wrong.fault for _, wrong in pairs}) > 5
    for original, wrong in pairs:
        ((start, end),), response = wrong.spans, wrong.answer.response
        assert response != original
        assert original.startswith(response[:start])
        assert original.endswith(response[end:])


@pytest.mark.slow
def test_the_scorer_runs_the_network_that_was_fitted():
    pytest.importorskip("torch")
    from training.network import Recipe, Table, claim_logits, fit_member, parameters_of

    examples = list(islice(turns(), 20))
    table = Table([observe(example) for example in examples])
    members = [fit_member(table, Recipe(steps=20), np.ones(len(examples)), seed=0)]
    network = Network(parameters_of(table, members))
    for example, expected in zip(examples, claim_logits(table, members), strict=True):
        case = Case(example.answer)
        claims = read_signals(case, [found for check in CHECKS for found in check(case)], load_lexicon(DEFAULT_MODEL))
        assert [network.read(claim).logit for claim in claims] == pytest.approx(expected, abs=0.02)
