"""Claims, scores and verdicts by the file."""
