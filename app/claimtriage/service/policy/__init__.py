"""Showing, trying and changing the policy."""
