import click

from annotator.command_line import open_installation
from annotator.home import served_address


@click.command()
@click.argument("username")
def reset_password(username: str) -> None:
    """Print a one-time link with which USERNAME sets a new password."""
    open_installation()
    from django.conf import settings

    from annotator.accounts.models import User
    from annotator.accounts.passwords import password_reset_path

    user = User.objects.filter(username__iexact=username).first()
    if user is None:
        known = ", ".join(User.objects.filter(is_superuser=True).values_list("username", flat=True)) or "none yet"
        raise click.ClickException(f"Nobody is called {username!r}. Administrators: {known}.")
    click.echo(f"{settings.PUBLIC_URL or served_address(settings.HOME)}{password_reset_path(user)}")


@click.command()
@click.argument("old")
@click.argument("new")
def rename_issuer(old: str, new: str) -> None:
    """Keep people's accounts when the OpenID provider's issuer changes from OLD to NEW.

    Only for one and the same provider: at another, the same `sub` may be somebody else.
    """
    open_installation()
    from annotator.accounts.issuers import move_accounts
    from annotator.wording import counted

    click.echo(f"Moved {counted(move_accounts(old, new), 'account')} to {new}.")
