"""What can be settled by reading, without a model. Each check is a file here, and a line in `CHECKS`."""

from .addresses import check_addresses
from .arguments import check_calls
from .case import Case, Check
from .caveats import check_caveats
from .citations import check_citations
from .extremes import check_extremes
from .fields import check_fields
from .figures import check_figures
from .identifiers import check_identifiers
from .lists import check_lists
from .modality import check_modality
from .names import check_names
from .negation import check_negation
from .observation import KINDS, Observation
from .outcomes import check_outcomes
from .pairings import check_pairings
from .silence import check_silence
from .states import check_states
from .suites import check_suites
from .swaps import check_swaps
from .trends import check_trends
from .yes_or_no import check_yes_or_no

CHECKS: tuple[Check, ...] = (
    check_figures,
    check_identifiers,
    check_addresses,
    check_names,
    check_fields,
    check_states,
    check_pairings,
    check_lists,
    check_extremes,
    check_trends,
    check_negation,
    check_yes_or_no,
    check_swaps,
    check_modality,
    check_silence,
    check_citations,
    check_outcomes,
    check_caveats,
    check_suites,
    check_calls,
)

__all__ = ["CHECKS", "KINDS", "Case", "Check", "Observation", "check_calls", "check_figures", "check_identifiers"]
