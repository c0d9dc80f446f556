"""An answer, parsed once: its claims and their clauses, with speech act, polarity, modality, values and citations."""
