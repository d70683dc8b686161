"""Learning from a reader inside the scan that is open."""
