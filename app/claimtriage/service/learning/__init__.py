"""The learning loop: retraining, and changing the live version safely."""
