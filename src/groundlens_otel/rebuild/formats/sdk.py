from .sdk_spans import from_sdk as from_sdk
