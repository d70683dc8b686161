"""Retraining, model versions and the proposals they make."""
