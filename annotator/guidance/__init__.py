"""What to correct next, findings, and when to stop."""
