"""Other instrumentors in the process."""


def is_active(instrumentor: type) -> bool:
    """Asks the class's singleton, since constructing one would run its `__init__` again."""
    return bool(getattr(getattr(instrumentor, "_instance", None), "is_instrumented_by_opentelemetry", False))
