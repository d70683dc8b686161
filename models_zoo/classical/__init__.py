"""Proposals and refinements that need no training, and no torch."""
