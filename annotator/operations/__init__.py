"""Running an installation: serving, workers, health and backups."""
