"""Simulated studies: the whole loop, replayed by a reader that copies finished masks."""
