"""Where and when answers are scored: the queue, the scoring process and the judge."""
