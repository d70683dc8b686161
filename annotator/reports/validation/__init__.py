"""The validation report: how well one source of masks agrees with another."""
