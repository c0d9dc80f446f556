from itertools import islice

import numpy as np
import pytest

from groundlens_otel.grounding.checks import check
from groundlens_otel.grounding.hub import DEFAULT_MODEL
from groundlens_otel.grounding.lexicon import load_lexicon
from groundlens_otel.grounding.network import Network
from groundlens_otel.grounding.signals import read_signals
from training.examples import short_answers

torch = pytest.importorskip("torch")


def test_the_scorer_runs_the_network_that_was_fitted():
    from training.fit import Batch, Member, Recipe, Table, fit

    table, recipe = Table(list(islice(short_answers(), 40))), Recipe(members=1, steps=20)
    parameters = fit(table, recipe)
    member = Member(len(table.word_names), len(table.claim_names), recipe).eval()
    member.load_state_dict({name: torch.tensor(parameters[name][0].T) for name in member.state_dict()})
    with torch.no_grad():
        member.meaning.weight /= Member.VECTOR_GAIN
        expected = member(Batch(table, np.arange(len(table.examples)), parameters))[2].numpy()

    network, lexicon = Network(parameters), load_lexicon(DEFAULT_MODEL)
    answers = [read_signals(example.answer, check(example.answer), lexicon) for example in table.examples]
    assert [sum(network.read(claim).hazard for claim in claims) for claims in answers] == pytest.approx(
        expected, abs=1e-4
    )
