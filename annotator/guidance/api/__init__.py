"""The API of guidance."""
