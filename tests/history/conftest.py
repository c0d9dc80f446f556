import pytest

from tests.history.kit import FigureScorer


@pytest.fixture
def recording(traced):
    return traced(scorer=FigureScorer(), scoring="inline", capture_content=True)
