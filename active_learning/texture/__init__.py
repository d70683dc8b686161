"""Local texture patterns, and their histograms over regions."""
