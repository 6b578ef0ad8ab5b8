"""Use cases around cases: the queue, assignment, notes and referrals."""
