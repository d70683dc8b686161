"""AI help inside an open scan."""
