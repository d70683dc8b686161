"""Writing scans and their masks in the formats that other tools read. The same input always gives the same bytes."""
