"""The neural reader in PyTorch: DeBERTa-v3-xsmall, written to train quickly on a CPU and to export small.

Against the published model it keeps a quarter of the word pieces, in four bits each, and it projects only the relative
positions that an input can have.
"""

import gzip
import json
import math
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from groundlens_otel.grounding import reader
from groundlens_otel.grounding.reader.pieces import MOST_PIECES, PADDING

BASE = "cross-encoder/nli-deberta-v3-xsmall"
DATA = Path(reader.__file__).parent / "data"
WIDTH, HEADS, LAYERS = 384, 6, 12

_COMMONEST = 32_000
_BYTES = range(4, 260)  # pieces that this tokenizer never gives
_BUCKETS, _LONGEST = 256, 512  # of relative positions, in the published model
_EPSILON = 1e-7


def kept_pieces() -> list[int]:
    """Writes the vocabulary that ships, and gives each piece's number in the published one."""
    vocabulary = json.loads(Path(hf_hub_download(BASE, "tokenizer.json")).read_bytes())["model"]["vocab"]
    letters = [at for at, (piece, _) in enumerate(vocabulary) if len(piece) == 1 and piece < "\u2200"]
    kept = sorted({*range(_COMMONEST), *letters} - {*_BYTES})
    entries = [(vocabulary[at][0], round(vocabulary[at][1], 3)) for at in kept]
    (DATA / "pieces.json.gz").write_bytes(gzip.compress(json.dumps(entries).encode(), mtime=0))
    return kept


def _skewed(scores: Tensor) -> Tensor:
    """From a column for each distance, farthest behind first, to a column for each position."""
    length = scores.shape[-2]
    rows = scores.flatten(-2)[..., length - 1 : length - 1 + length * (2 * length - 1)]
    return rows.reshape(scores.shape[0], HEADS, length, 2 * length - 1)[..., :length]


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.query, self.key, self.value, self.merge = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.widen, self.narrow = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.first_norm, self.second_norm = nn.LayerNorm(WIDTH, _EPSILON), nn.LayerNorm(WIDTH, _EPSILON)

    def forward(self, states: Tensor, distances: Tensor, mask: Tensor | None, *, only_first: bool) -> Tensor:
        def heads(rows: Tensor) -> Tensor:
            return rows.reshape(rows.shape[0], -1, HEADS, WIDTH // HEADS).transpose(1, 2)

        length, scale = states.shape[1], 1 / math.sqrt(3 * WIDTH / HEADS)
        to_query, to_key = self.query.weight.t(), self.key.weight.t()  # once, so that the export holds each once
        query, key = heads(states @ to_query + self.query.bias) * scale, heads(states @ to_key + self.key.bias)
        # Projected whole and then cut, so that ONNX Runtime can project them once, on loading.
        window = slice(MOST_PIECES - length, MOST_PIECES + length)
        behind = heads(distances[0] @ to_key + self.key.bias)[:, :, window].transpose(2, 3)
        ahead = (heads(distances[1] @ to_query + self.query.bias) * scale)[:, :, window].transpose(2, 3)
        scores = query @ key.transpose(2, 3) + _skewed(query @ behind) + _skewed(key @ ahead).transpose(2, 3)
        attended = (scores if mask is None else scores + mask).softmax(-1) @ heads(self.value(states))
        attended = attended.transpose(1, 2).flatten(2)
        if only_first:
            states, attended = states[:, :1], attended[:, :1]
        states = self.first_norm(states + self.merge(attended))
        return self.second_norm(states + self.narrow(functional.gelu(self.widen(states))))


class CrossEncoder(nn.Module):
    """Gives the logits of contradicted, supported and not stated."""

    def __init__(self) -> None:
        super().__init__()
        published = load_file(hf_hub_download(BASE, "model.safetensors"))
        table = published["deberta.embeddings.word_embeddings.weight"][kept_pieces()]
        centre = table.mean(0)
        steps = (table - centre).std(1, keepdim=True) / 3  # the best even step for a normal spread in 16 levels
        levels = ((table - centre) / steps + 7.5).round().clamp(0, 15).to(torch.uint8)
        self.centre, self.steps = nn.Buffer(centre), nn.Buffer(steps)
        self.packed = nn.Buffer(levels[:, : WIDTH // 2] * 16 + levels[:, WIDTH // 2 :])
        self.distances = nn.Buffer(_distances(published))
        self.norm = nn.LayerNorm(WIDTH, _EPSILON)
        self.layers = nn.ModuleList(Layer() for _ in range(LAYERS))
        self.pool, self.classify = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, 3)
        names = {"norm": "deberta.embeddings.LayerNorm", "pool": "pooler.dense", "classify": "classifier"}
        for at in range(LAYERS):
            names |= {f"layers.{at}.{ours}": f"deberta.encoder.layer.{at}.{theirs}" for ours, theirs in _NAMES.items()}
        for name, parameter in self.named_parameters():
            module, _, part = name.rpartition(".")
            parameter.data = published[f"{names[module]}.{part}"].clone()

    def forward(self, pieces: Tensor) -> Tensor:
        packed = self.packed[pieces].float()
        high = (packed / 16).floor()
        states = self.norm((torch.cat([high, packed - 16 * high], -1) - 7.5) * self.steps[pieces] + self.centre)
        mask = None
        if self.training:  # in padded batches, and in half precision
            states = states.bfloat16()
            mask = (pieces == PADDING)[:, None, None].to(states.dtype) * -1e4
        # The clamp changes nothing. It keeps the export from storing these at full precision.
        distances = self.distances.clamp(-1e4, 1e4).to(states.dtype)
        for at, layer in enumerate(self.layers):
            states = layer(states, distances, mask, only_first=at == LAYERS - 1)
        return self.classify(functional.gelu(self.pool(states[:, 0]))).float()


_NAMES = {
    "query": "attention.self.query_proj",
    "key": "attention.self.key_proj",
    "value": "attention.self.value_proj",
    "merge": "attention.output.dense",
    "first_norm": "attention.output.LayerNorm",
    "widen": "intermediate.dense",
    "narrow": "output.dense",
    "second_norm": "output.LayerNorm",
}


def _distances(published: dict[str, Tensor]) -> Tensor:
    """The embedding of each distance, as a query sees a key and as a key sees a query. Far ones share buckets."""
    weight, bias = (published[f"deberta.encoder.LayerNorm.{part}"] for part in ("weight", "bias"))
    table = functional.layer_norm(published["deberta.encoder.rel_embeddings.weight"], [WIDTH], weight, bias, _EPSILON)
    apart, near = torch.arange(MOST_PIECES - 1, -MOST_PIECES - 1, -1), _BUCKETS // 2
    far = ((apart.abs().clamp(min=near) / near).log() / math.log((_LONGEST - 1) / near) * (near - 1)).ceil() + near
    buckets = torch.where(apart.abs() <= near, apart, far.long() * apart.sign())
    return torch.stack([table[_BUCKETS + buckets], table[_BUCKETS - buckets]])[:, None]
