"""Splitting a proposal into regions, and describing each."""
