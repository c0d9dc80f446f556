"""What is written into telemetry: names, content and its redaction, metrics, and verdicts as attributes."""
