"""The learning loop: training and retraining, and changing the live version safely."""
