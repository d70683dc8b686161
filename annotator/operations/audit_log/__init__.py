"""Auditing every request, and reading the log."""
