"""Every attribute, event and metric name, for programs that read our telemetry."""

from .telemetry.attributes import *  # noqa: F403
