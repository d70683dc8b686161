"""The dashboard and the validation report."""
