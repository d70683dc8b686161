"""Volumes, masks, geometry, file formats and measurements."""
