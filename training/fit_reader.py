"""Tunes the neural reader, and writes it for ONNX Runtime: python -m training.fit_reader DATA_FOLDER

It takes about 80 minutes on one CPU core that has bfloat16.
"""

import argparse
import random
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch.nn import functional

from groundlens_otel.grounding.checks import Case
from groundlens_otel.grounding.reader.pieces import PADDING, Pieces
from groundlens_otel.grounding.reader.premises import Pair, pair_for

from .cross_encoder import DATA, CrossEncoder
from .examples import Example, labelled, short_answers
from .planting import inventions_in, planted
from .runs import real_turns
from .turns import turns

Label = tuple[int, int, int]  # which of contradicted, supported and not stated a claim may be


class Item(NamedTuple):
    pair: Pair
    label: Label
    twins: object  # the same for the right and the wrong wordings of one claim


RIGHT, WRONG = (0, 1, 0), (1, 0, 1)
_LABELS = {"invented": (0, 0, 1), **dict.fromkeys(("polarity", "role", "record", "name", "absence"), (1, 0, 0))}
_LEFT_TO_THE_CHECKS = ("number", "identifier", "citation")
_RUNS = ("airline", "browser", "mcp", "office-assistant", "research", "retail", "telecom")
_BATCH, _FROZEN_LAYERS, _WARM_UP, _RATE = 16, 3, 30, 6e-5


def items(examples: Iterable[Example], right: int, wrong: int) -> list[Item]:
    """Up to so many right and wrong claims."""
    found: dict[bool, dict[tuple[str, str], tuple[Example, int]]] = {False: {}, True: {}}
    for example in (example for example in examples if example.part == "fit"):
        claims = [claim for claim in Case(example.answer).assertions if claim.language in ("en", "")]
        if example.fault in _LEFT_TO_THE_CHECKS or (example.spans is None and len(claims) != 1):
            continue
        for claim in (claim for claim in claims if claim.draft.text[:200].isascii() or claim.language):
            is_wrong = example.spans is None or example.is_faulty(*claim.draft.locate(claim.start, claim.end))
            if is_wrong or not example.fault:
                found[is_wrong][example.group, claim.text] = example, claim.index
    made = []
    for is_wrong, most in ((False, right), (True, wrong)):
        places = list(found[is_wrong].values())
        for at in sorted(random.Random(0).sample(range(len(places)), min(most, len(places)))):
            example, index = places[at]
            case = Case(example.answer)
            label = _LABELS.get(example.fault, WRONG) if is_wrong else RIGHT
            pair = pair_for(case.claims[index], case.evidence, case.question)
            is_edited = example.dataset in ("turns", "runs")
            made.append(Item(pair, label, (example.group, len(example.answer.evidence), index) if is_edited else pair))
    return made


def first_round(data: Path) -> list[Item]:
    """Short answers and prose that people labelled."""
    sizes = {"ragtruth": (1900, 1000), "begin": (550, 550), "cg2c-doc": (550, 550), "infotabs": (700, 700)}
    public = (item for name, size in sizes.items() for item in items(labelled(data, name), *size))
    return [*items(short_answers(), 2500, 2000), *public]


def second_round(data: Path) -> list[Item]:
    """Full turns and real runs, with enough of the first round to keep it."""
    written = [example for example in turns() if example.part == "fit"]
    inventions = inventions_in(written)
    own = items(written, 10_000, 10_000)
    kinds = ("role", "name", "record", "polarity", "condition")
    made = items((wrong for right in written if not right.wrong for wrong in planted(right, kinds)), 0, 1500)
    for source in _RUNS:
        replies = [example for example in real_turns(data, source, 110) if example.part == "fit"]
        wrong = (wrong for right in replies for wrong in planted(right, (*kinds, "invented"), inventions))
        made += items(replies, 170, 0) + items(wrong, 0, 60)
    kept = [*items(labelled(data, "ragtruth"), 600, 500), *items(labelled(data, "begin"), 300, 300)]
    # What has a twin teaches most, so it is shown twice.
    faulted = {item.twins for item in own if item.label != RIGHT}
    again = [item._replace(twins=(item.twins, "again")) for item in own if item.twins in faulted]
    return [*own, *again, *made, *kept, *items(short_answers(), 300, 250), *items(labelled(data, "cg2c-doc"), 100, 100)]


def batches_of(chosen: list[Item], pieces: dict[Pair, list[int]]) -> Iterator[list[Item]]:
    """Twins stay together. So do like lengths, to save padding."""
    generator, by_claim = random.Random(0), defaultdict(list)
    for item in chosen:
        by_claim[item.twins].append(item)
    claims = generator.sample(list(by_claim.values()), len(by_claim))
    for start in range(0, len(claims), _BATCH**2):
        cut: list[list[Item]] = [[]]
        for twins in sorted(claims[start : start + _BATCH**2], key=lambda twins: len(pieces[twins[0].pair])):
            if len(cut[-1]) >= _BATCH:
                cut.append([])
            cut[-1] += twins
        yield from generator.sample(cut, len(cut))


def loss_of(logits: torch.Tensor, batch: list[Item]) -> torch.Tensor:
    """Each claim must get its label, and a wrong wording must be doubted more than its right twin."""
    allowed = torch.tensor([item.label for item in batch]).float().log()
    labelling = -(logits.log_softmax(1) + allowed).logsumexp(1).sum()
    against = logits[:, ::2].logsumexp(1) - logits[:, 1]
    ranked = torch.tensor([[a.twins == b.twins and a.label == RIGHT != b.label for b in batch] for a in batch])
    return (labelling + functional.softplus(against[:, None] - against)[ranked].sum()) / _BATCH


def tune(model: CrossEncoder, chosen: list[Item], final_share_of_rate: float) -> None:
    cutter = Pieces()
    pieces = {item.pair: cutter.of(item.pair) for item in chosen}
    batches = list(batches_of(chosen, pieces))
    print(f"{len(chosen)} claims, {sum(len(pieces[item.pair]) for item in chosen)} pieces", flush=True)
    model.norm.requires_grad_(False)
    model.layers[:_FROZEN_LAYERS].requires_grad_(False)
    optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], _RATE, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / _WARM_UP, 1 - (1 - final_share_of_rate) * step / len(batches))
    )
    total = 0.0
    for step, batch in enumerate(batches, 1):
        rows = [pieces[item.pair] for item in batch]
        width = -(-max(map(len, rows)) // 8) * 8
        with torch.autocast("cpu", torch.bfloat16):
            logits = model(torch.tensor([row + [PADDING] * (width - len(row)) for row in rows]))
        loss = loss_of(logits, batch)
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        schedule.step()
        total += loss.item()
        if step % 50 == 0:
            print(f"step {step} of {len(batches)}: loss {total / 50:.3f}", flush=True)
            total = 0.0


def export(model: CrossEncoder, path: Path) -> None:
    model.distances = model.distances.half()
    with tempfile.TemporaryDirectory() as folder:
        whole = Path(folder) / "whole.onnx"
        example, axes = (torch.ones(1, 9, dtype=torch.long),), {"pieces": {1: "length"}}
        torch.onnx.export(
            model.eval(), example, whole, input_names=["pieces"], dynamic_axes=axes, opset_version=17, dynamo=False,
        )  # fmt: skip
        # Seven bits, since eight overflow on processors without VNNI.
        quantize_dynamic(whole, path, ["MatMul"], per_channel=True, reduce_range=True, weight_type=QuantType.QInt8)
    graph = onnx.load(path)
    del graph.graph.value_info[:]
    for node in graph.graph.node:
        node.name = node.doc_string = ""
    onnx.save(graph, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    torch.set_num_threads(1)
    model = CrossEncoder()
    tune(model, first_round(data), 0.4)
    tune(model, second_round(data), 0.02)
    export(model, DATA / "reader.onnx")


if __name__ == "__main__":
    main()
