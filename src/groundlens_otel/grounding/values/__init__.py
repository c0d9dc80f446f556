"""Numbers, dates, times, units and codes, each with its offsets and every reading that its spelling allows."""
