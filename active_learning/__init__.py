"""What to ask the reader next."""
