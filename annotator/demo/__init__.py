"""The synthetic demo project."""
