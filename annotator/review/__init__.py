"""Assignment, review and consensus among several readers."""
