"""The exact half of the `claims` scorer: what can be settled by reading, without a model."""

from .checker import Checked, check
from .claims import Claim, split_claims
from .evidence import Document, Evidence, read_evidence
from .faults import KINDS, Fault
from .records import Unit
from .words import stems

__all__ = [
    "KINDS",
    "Checked",
    "Claim",
    "Document",
    "Evidence",
    "Fault",
    "Unit",
    "check",
    "read_evidence",
    "split_claims",
    "stems",
]
