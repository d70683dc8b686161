"""Bringing scans, masks and case tables into a project."""
