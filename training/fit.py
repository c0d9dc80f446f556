"""Fits the `claims` scorer's parameters: python -m training.fit DATA_FOLDER

It takes a few minutes on one CPU core, and needs the sentence-transformers extra for PyTorch. training/README.md
describes the data and credits its authors.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from groundlens_otel import grounding
from groundlens_otel.grounding.checks import check
from groundlens_otel.grounding.hub import DEFAULT_MODEL, DIMENSIONS
from groundlens_otel.grounding.lexicon import load_lexicon
from groundlens_otel.grounding.network import COUNTED_CLAIMS, as_arrays
from groundlens_otel.grounding.signals import read_signals

from .examples import Example, training_examples

PARAMETERS = Path(grounding.__file__).parent / "data" / "claims.npz"


@dataclass(frozen=True)
class Recipe:
    members: int = 8
    steps: int = 1500
    batch: int = 32
    width: int = 48
    meaning: int = 16
    rate: float = 4e-3
    decay: float = 0.5
    dropout: float = 0.15
    vector_dropout: float = 0.5
    word_loss: float = 0.6
    answer_loss: float = 5.0
    # Most of what an agent says is right, whereas half of these examples are wrong by construction.
    right_agent_reply: float = 3.0
    invention: float = 2.5  # and a fact from nowhere is the fault that users most expect to be caught
    short_share: float = 0.6  # how often a short answer is drawn, beside any other example


class Table:
    """The signals of many answers as flat arrays: a row for each word, for each claim and for each answer."""

    def __init__(self, examples: list[Example]) -> None:
        lexicon = load_lexicon(DEFAULT_MODEL)
        self.examples, claim_counts, arrays, texts, faulty = [], [], [], [], []
        for example in examples:
            if claims := read_signals(example.answer, check(example.answer), lexicon):
                self.examples.append(example)
                self.word_names, self.claim_names = list(claims[0].by_word), list(claims[0].overall)
                claim_counts.append(len(claims))
            for signals in claims:
                arrays.append(as_arrays(signals, self.word_names, self.claim_names))
                for word, vector in zip(signals.words, signals.vectors, strict=True):
                    faulty.append(example.is_faulty(signals.claim.start + word.start, signals.claim.start + word.end))
                    texts.append(word.text if vector.any() else "")
        vocabulary, self.word_numbers = np.unique(texts, return_inverse=True)
        self.vectors = torch.tensor(lexicon.vectors(vocabulary.tolist()))
        self.by_word = np.concatenate([by_word for by_word, _ in arrays])
        self.overall = np.stack([overall for _, overall in arrays])
        self.claim_counts, self.word_counts = np.array(claim_counts), np.array([len(rows) for rows, _ in arrays])
        self.first_claims, self.first_words = _starts(self.claim_counts), _starts(self.word_counts)
        self.faulty_words = np.array(faulty)
        self.faulty_claims = np.maximum.reduceat(self.faulty_words, self.first_words)
        self.wrong = np.array([example.wrong for example in self.examples])

    def invented_words(self) -> np.ndarray:
        """For each answer, how many of its faulty words are nowhere in the evidence."""
        invented = self.faulty_words & (self.by_word[:, self.word_names.index("absent")] > 0)
        return np.add.reduceat(invented.astype(int), self.first_words[self.first_claims])


class Batch:
    """Some answers of a table, with the rows of their claims and words."""

    def __init__(self, table: Table, answers: np.ndarray, scales: dict[str, np.ndarray]) -> None:
        self.answers = answers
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
    """One network of the ensemble that groundlens_otel.grounding.network runs."""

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
        hazards = torch.zeros(len(batch.answers), max(batch.place.max() + 1, COUNTED_CLAIMS))
        hazards[batch.answer_of, batch.place] = functional.softplus(claim_logits)
        return word_logits[:, 0], claim_logits, hazards.topk(COUNTED_CLAIMS, 1).values.sum(1)


def fit(table: Table, recipe: Recipe, held_out: int | None = None) -> dict[str, np.ndarray]:
    """Parameters fitted on every fold but `held_out`."""
    used = np.array([example.fold != held_out for example in table.examples])
    used_claims = np.repeat(used, table.claim_counts)
    by_word, overall = table.by_word[np.repeat(used_claims, table.word_counts)], table.overall[used_claims]
    scales = {
        "word_mean": by_word.mean(0),
        "word_scale": np.maximum(by_word.std(0), 0.2),
        "claim_mean": overall.mean(0),
        "claim_scale": np.maximum(overall.std(0), 0.1),
    }
    members = [_fit_member(table, recipe, used, scales, seed) for seed in range(recipe.members)]
    layers = {name: np.stack([member[name].numpy().T for member in members]) for name in members[0]}
    layers["meaning.weight"] *= Member.VECTOR_GAIN
    return {
        "word_signals": np.array(table.word_names),
        "claim_signals": np.array(table.claim_names),
        **scales,
        **{name: array.astype(np.float16) for name, array in layers.items()},
    }


def _fit_member(
    table: Table, recipe: Recipe, used: np.ndarray, scales: dict[str, np.ndarray], seed: int
) -> dict[str, torch.Tensor]:
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    datasets = np.array([example.dataset for example in table.examples])
    chances = used * np.where(datasets == "short", recipe.short_share, 1)
    weights = np.where(np.isin(datasets, ("short", "airline")) & ~table.wrong, recipe.right_agent_reply, 1)
    weights = np.where((datasets == "short") & (table.invented_words() >= 2), recipe.invention, weights)
    member = Member(len(table.word_names), len(table.claim_names), recipe)
    optimizer = torch.optim.AdamW(member.parameters(), recipe.rate, weight_decay=recipe.decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, recipe.rate, total_steps=recipe.steps, pct_start=0.15)
    for answers in np.random.default_rng(seed).choice(
        len(used), (recipe.steps, recipe.batch), p=chances / chances.sum()
    ):
        batch = Batch(table, answers, scales)
        word_logits, claim_logits, hazards = member(batch)
        weight = torch.tensor(weights[answers], dtype=torch.float32)
        claim_weight = weight[batch.answer_of]
        word_loss = _cross_entropy(word_logits, table.faulty_words[batch.words], claim_weight[batch.claim_of])
        claim_loss = _cross_entropy(claim_logits, table.faulty_claims[batch.claims], claim_weight)
        answer_loss = _cross_entropy(torch.expm1(hazards.clamp(1e-5, 20)).log(), table.wrong[answers], weight)
        optimizer.zero_grad()
        ((recipe.word_loss * word_loss + claim_loss + recipe.answer_loss * answer_loss) / recipe.batch).backward()
        nn.utils.clip_grad_norm_(member.parameters(), 2)
        optimizer.step()
        schedule.step()
    return member.state_dict()


def _cross_entropy(logits: torch.Tensor, labels: np.ndarray, weights: torch.Tensor) -> torch.Tensor:
    return functional.binary_cross_entropy_with_logits(logits, torch.tensor(labels).float(), weights, reduction="sum")


def _starts(counts: np.ndarray) -> np.ndarray:
    return np.cumsum(counts) - counts


def _ranges(firsts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return np.repeat(firsts - _starts(counts), counts) + np.arange(counts.sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=PARAMETERS)
    options = parser.parse_args()
    np.savez_compressed(options.out, **fit(Table(training_examples(options.data)), Recipe()))
    print(f"Wrote {options.out}")


if __name__ == "__main__":
    main()
