"""The neural reader: a small tuned cross-encoder that says whether some lines of evidence bear a claim out."""

from functools import lru_cache
from importlib.resources import as_file, files
from typing import NamedTuple

import numpy as np

from ..forks import unforked
from ..loading import Lazy, import_gently
from ..types import UnscorableError
from .pieces import Pieces
from .premises import Pair

_CACHED_PAIRS = 512


class Opinion(NamedTuple):
    """Log odds."""

    against: float  # that the claim is not borne out
    contradicted: float  # that it is contradicted, rather than only not stated


class Reader:
    """Reads one pair at a time, so that an opinion never depends on what is read beside it."""

    def __init__(self) -> None:
        import_gently("onnxruntime")
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        try:
            with unforked, as_file(files(__package__) / "data" / "reader.onnx") as path:
                self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
                self._pieces = Pieces()
        except Exception as error:  # ONNX Runtime and tokenizers share no narrower base class
            message = (
                f"The neural reader could not be loaded ({type(error).__name__}). GROUNDLENS_READER=0 does without it."
            )
            raise UnscorableError("model_unavailable", message) from error
        self.read = lru_cache(_CACHED_PAIRS)(self._read)

    def _read(self, pair: Pair) -> Opinion:
        pieces = np.array([self._pieces.of(pair)], np.int64)
        contradicted, supported, unstated = map(float, self._session.run(None, {"pieces": pieces})[0][0])
        return Opinion(float(np.logaddexp(contradicted, unstated)) - supported, contradicted - unstated)


load_reader = Lazy(Reader).get
