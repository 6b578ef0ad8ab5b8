"""Figures on stored decisions: savings, missed fraud, drift and group rates. Pure functions."""
