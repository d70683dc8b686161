"""Telling classes of scans apart, and showing the evidence. Features and learners combine freely."""
