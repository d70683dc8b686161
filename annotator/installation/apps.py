from django.apps import AppConfig


class InstallationConfig(AppConfig):
    name = "annotator.installation"
    label = "operations"  # Its table and its migrations are stored under this name.
