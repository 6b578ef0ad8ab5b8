"""Telling other systems, by signed webhooks."""
