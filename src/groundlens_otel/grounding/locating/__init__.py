"""Finds a value in the evidence: as it is written, in the record that a claim means, or by calculation."""
