"""What a source of spans may hold, and the errors for one that cannot be read."""

LARGEST_RECORD = 256 * 2**20  # one line, JSON document or protobuf message
LARGEST_DECOMPRESSED = 8 * 2**30  # one compressed file
DEEPEST_VALUE = 64  # arrays and maps within one attribute

TOO_LARGE = f"a record is larger than the limit of {LARGEST_RECORD >> 20} MiB"
TOO_DEEP = f"a value is nested deeper than the limit of {DEEPEST_VALUE} levels"


class SpanFileError(ValueError):
    """A source that holds spans is damaged, or past a limit."""


class NotSpansError(SpanFileError):
    """A source is of another kind altogether."""
