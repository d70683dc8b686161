"""Readings of a scan: proposals, revisions, confirmation and work time."""
