"""Exports, replays, erasures and the access log."""
