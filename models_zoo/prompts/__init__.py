"""Answering a reader's clicks, scribbles and boxes."""
