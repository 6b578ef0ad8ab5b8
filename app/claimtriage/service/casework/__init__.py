"""Use cases around cases: the queue, assignment, notes, referrals and verdicts."""
