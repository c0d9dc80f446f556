"""`groundlens-otel serve`: OTLP in, scored OTLP out."""
