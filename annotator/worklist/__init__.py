"""Which scan to read next."""
