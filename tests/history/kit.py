"""A scorer that is exact enough to test the history with, and ways to read what a run was told."""

import re

import pytest

from groundlens_otel import AgentTrace, Finding, GroundlensScore

NUMBER = re.compile(r"\d+(?:\.\d+)?")


class FigureScorer:
    """Flags an answer's figures that the evidence lacks. In a working step they are only unverified."""

    def __init__(self):
        self.answers = []

    def score(self, answer):
        self.answers.append(answer)
        known = set(NUMBER.findall(" ".join(passage.text for passage in answer.evidence)))
        status = "invented" if answer.role == "answer" else "unverified"
        texts = [(answer.response, None, None)]
        texts += [(str(c.arguments[name]), c.name, name) for c in answer.tool_calls for name in c.answer_arguments]
        findings = tuple(
            Finding(*found.span(), "number", found[0], None, tool, argument, status)
            for text, tool, argument in texts
            for found in NUMBER.finditer(text)
            if found[0] not in known
        )
        flagged = bool(findings) and status == "invented"
        value = 0.1 if flagged else 0.5 if findings else 0.9
        explanation = f'The figure "{findings[0].text}" is not in the evidence.' if findings else "All is supported."
        return GroundlensScore(value, value, flagged, "figures", explanation, findings)

    def evidence(self, source=None):
        """That of the last answer, as one text."""
        return "\n".join(each.text for each in self.answers[-1].evidence if source in (None, each.source))


def steps(recording):
    return AgentTrace.from_spans(recording.spans()).steps


def verdicts(recording):
    return [(step.triage, *step.tainted_by) if step.tainted_by else step.triage for step in steps(recording)]


def create_agent(*args, **options):
    pytest.importorskip("langchain.agents.factory")
    return pytest.importorskip("langchain.agents").create_agent(*args, **options)


def get_order(order_id: str) -> dict:
    """Look up an order."""
    return {"order_id": order_id, "status": "shipped", "total": 84.5, "carrier": "DHL"}


LOOKUP = [("get_order", {"order_id": "A-1042"})]
