"""Writing ground truth out of a project."""
