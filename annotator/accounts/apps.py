from importlib import import_module

from django.apps import AppConfig


class AccountsConfig(AppConfig):
    name = "annotator.accounts"

    def ready(self) -> None:
        import_module("annotator.accounts.logins")
