"""Patients and their stored scans."""
