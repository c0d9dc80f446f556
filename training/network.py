"""The network that reads a claim's signals, in PyTorch. groundlens_otel.grounding.reader.network runs the result."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from groundlens_otel.grounding.doubts import COUNTED
from groundlens_otel.grounding.hub import DEFAULT_MODEL, DIMENSIONS
from groundlens_otel.grounding.reader.lexicon import load_lexicon

from .observed import Observed

Parameters = dict[str, np.ndarray]

_RAREST_SIGNAL = 12  # claims; a signal that fewer have cannot be given a weight


@dataclass(frozen=True)
class Recipe:
    steps: int = 1800
    batch: int = 32
    width: int = 48
    meaning: int = 16
    rate: float = 4e-3
    decay: float = 0.7
    dropout: float = 0.15
    vector_dropout: float = 0.5
    word_loss: float = 0.8
    answer_loss: float = 2.5


class Table:
    """The signals of many answers as flat arrays: a row for each word, for each claim and for each answer."""

    def __init__(self, answers: list[Observed]) -> None:
        self.answers = [answer for answer in answers if answer.claims]
        claims = [claim for answer in self.answers for claim in answer.claims]
        names, counts = np.unique([name for claim in claims for name in claim.overall], return_counts=True)
        self.word_names, self.claim_names = self.answers[0].word_names, names[counts >= _RAREST_SIGNAL].tolist()
        vocabulary, self.word_numbers = np.unique([w for claim in claims for w in claim.words], return_inverse=True)
        self.vectors = torch.tensor(load_lexicon(DEFAULT_MODEL).vectors(vocabulary.tolist()))
        self.by_word = np.concatenate([claim.by_word for claim in claims]).astype(np.float32)
        self.overall = np.array([[claim.overall.get(name, 0) for name in self.claim_names] for claim in claims], "f")
        self.claim_counts = np.array([len(answer.claims) for answer in self.answers])
        self.word_counts = np.array([len(claim.words) for claim in claims])
        self.first_claims, self.first_words = _starts(self.claim_counts), _starts(self.word_counts)
        self.faulty_words = np.concatenate([claim.faulty_words for claim in claims])
        self.faulty_claims = np.array([claim.is_faulty for claim in claims])
        self.wrong = np.array([answer.wrong for answer in self.answers])
        self.has_spans = np.array([answer.has_spans for answer in self.answers])
        self.scales = {
            "word_mean": self.by_word.mean(0),
            "word_scale": np.maximum(self.by_word.std(0), 0.2),
            "claim_mean": self.overall.mean(0),
            "claim_scale": np.maximum(self.overall.std(0), 0.2),
        }


class Batch:
    """Some answers of a table, with the rows of their claims and words."""

    def __init__(self, table: Table, answers: np.ndarray) -> None:
        self.answers, scales = answers, table.scales
        self.claims = _ranges(table.first_claims[answers], table.claim_counts[answers])
        self.words = _ranges(table.first_words[self.claims], table.word_counts[self.claims])
        self.answer_of = np.repeat(np.arange(len(answers)), table.claim_counts[answers])
        self.place = self.claims - table.first_claims[answers][self.answer_of]
        self.claim_of = torch.tensor(np.repeat(np.arange(len(self.claims)), table.word_counts[self.claims]))
        self.lengths = torch.tensor(table.word_counts[self.claims])[:, None]
        self.by_word = torch.tensor((table.by_word[self.words] - scales["word_mean"]) / scales["word_scale"])
        self.overall = torch.tensor((table.overall[self.claims] - scales["claim_mean"]) / scales["claim_scale"])
        distinct, self.vector_of = np.unique(table.word_numbers[self.words], return_inverse=True)
        self.vectors = table.vectors[distinct]

    def pooled(self, rows: torch.Tensor) -> list[torch.Tensor]:
        empty = torch.zeros(len(self.claims), rows.shape[1])
        highest = empty.scatter_reduce(0, self.claim_of[:, None].expand_as(rows), rows, "amax", include_self=False)
        return [empty.index_add(0, self.claim_of, rows) / self.lengths, highest]


class Member(nn.Module):
    """One network of the ensemble that the scorer runs."""

    VECTOR_GAIN = 10  # brings unit vectors to the scale of the other signals

    def __init__(self, word_signals: int, claim_signals: int, recipe: Recipe) -> None:
        super().__init__()
        self.recipe, width = recipe, recipe.width
        self.meaning = nn.Linear(DIMENSIONS, recipe.meaning)
        self.word = nn.Linear(word_signals + recipe.meaning, width)
        self.gist = nn.Linear(2 * width + claim_signals, width)
        self.in_context = nn.Linear(4 * width, width)
        self.word_logit = nn.Linear(width, 1)
        self.claim = nn.Linear(3 * width, width)
        self.claim_logit = nn.Linear(width + claim_signals + 2, 1)
        nn.init.constant_(self.word_logit.bias, -2.5)
        nn.init.constant_(self.claim_logit.bias, -2.0)

    def forward(self, batch: Batch) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """The logit of each word and of each claim, and the hazard of each answer."""

        def dropped(*parts: torch.Tensor) -> torch.Tensor:
            return functional.dropout(torch.cat(parts, 1), self.recipe.dropout, self.training)

        meaning = self.meaning(batch.vectors * self.VECTOR_GAIN)[batch.vector_of]
        meaning = functional.dropout1d(meaning, self.recipe.vector_dropout, self.training)
        word = self.word(torch.cat([batch.by_word, meaning], 1)).relu()
        gist = self.gist(torch.cat([dropped(*batch.pooled(word)), batch.overall], 1)).relu()
        joined = (batch.claim_of[1:] == batch.claim_of[:-1])[:, None]
        before, after = (
            functional.pad(word[:-1] * joined, (0, 0, 1, 0)),
            functional.pad(word[1:] * joined, (0, 0, 0, 1)),
        )
        in_context = self.in_context(torch.cat([word, before, after, gist[batch.claim_of]], 1)).relu()
        word_logits = self.word_logit(in_context)
        claim = dropped(self.claim(dropped(*batch.pooled(in_context), gist)).relu())
        claim_logits = self.claim_logit(torch.cat([claim, batch.overall, *batch.pooled(word_logits)], 1))[:, 0]
        hazards = torch.zeros(len(batch.answers), max(batch.place.max() + 1, COUNTED))
        hazards[batch.answer_of, batch.place] = functional.softplus(claim_logits)
        return word_logits[:, 0], claim_logits, hazards.topk(COUNTED, 1).values.sum(1)


def fit_member(table: Table, recipe: Recipe, chances: np.ndarray, seed: int) -> Member:
    """`chances` says how often each answer is drawn."""
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    member = Member(len(table.word_names), len(table.claim_names), recipe)
    optimizer = torch.optim.AdamW(member.parameters(), recipe.rate, weight_decay=recipe.decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, recipe.rate, total_steps=recipe.steps, pct_start=0.15)
    generator = np.random.default_rng(seed)
    for answers in generator.choice(len(chances), (recipe.steps, recipe.batch), p=chances / chances.sum()):
        batch = Batch(table, answers)
        word_logits, claim_logits, hazards = member(batch)
        claim_weight = torch.tensor(table.has_spans[answers]).float()[batch.answer_of]
        word_loss = _cross_entropy(word_logits, table.faulty_words[batch.words], claim_weight[batch.claim_of])
        claim_loss = _cross_entropy(claim_logits, table.faulty_claims[batch.claims], claim_weight)
        answer_loss = _cross_entropy(torch.expm1(hazards.clamp(1e-5, 20)).log(), table.wrong[answers], None)
        optimizer.zero_grad()
        ((recipe.word_loss * word_loss + claim_loss + recipe.answer_loss * answer_loss) / recipe.batch).backward()
        nn.utils.clip_grad_norm_(member.parameters(), 2)
        optimizer.step()
        schedule.step()
    return member.eval()


def claim_logits(table: Table, members: list[Member]) -> list[np.ndarray]:
    """For each answer, the ensemble's log odds for each of its claims."""
    with torch.no_grad():
        batches = (
            Batch(table, some) for some in np.array_split(np.arange(len(table.answers)), len(table.answers) // 500 + 1)
        )
        logits = np.concatenate([np.mean([member(batch)[1].numpy() for member in members], 0) for batch in batches])
    return np.split(logits, table.first_claims[1:])


def parameters_of(table: Table, members: list[Member]) -> Parameters:
    states = [member.state_dict() for member in members]
    layers = {name: np.stack([state[name].numpy().T for state in states]) for name in states[0]}
    layers["meaning.weight"] *= Member.VECTOR_GAIN
    names = {"word_signals": np.array(table.word_names), "claim_signals": np.array(table.claim_names)}
    return names | table.scales | {name: array.astype(np.float16) for name, array in layers.items()}


def _cross_entropy(logits: torch.Tensor, labels: np.ndarray, weights: torch.Tensor | None) -> torch.Tensor:
    return functional.binary_cross_entropy_with_logits(logits, torch.tensor(labels).float(), weights, reduction="sum")


def _starts(counts: np.ndarray) -> np.ndarray:
    return np.cumsum(counts) - counts


def _ranges(firsts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return np.repeat(firsts - _starts(counts), counts) + np.arange(counts.sum())
