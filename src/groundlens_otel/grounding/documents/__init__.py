"""Evidence as records: JSON, tables, logs and prose, read once and indexed."""
