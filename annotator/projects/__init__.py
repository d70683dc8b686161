"""Projects, their members, labels and settings."""
