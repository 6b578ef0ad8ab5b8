"""Deciding claims as they are posted."""
