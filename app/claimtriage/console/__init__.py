"""The investigators' and managers' pages, at /console."""
