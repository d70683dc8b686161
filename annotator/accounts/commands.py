import click

from annotator.command_line import open_installation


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
    click.echo(f"{settings.PUBLIC_URL or 'http://127.0.0.1:8000'}{password_reset_path(user)}")


@click.command()
@click.argument("old")
@click.argument("new")
def rename_issuer(old: str, new: str) -> None:
    """Keep people's accounts when the OpenID provider's issuer changes from OLD to NEW.

    Only for one and the same provider: at another, the same `sub` may be somebody else.
    """
    open_installation()
    from annotator.accounts.models import User
    from annotator.wording import counted

    accounts = User.objects.exclude(oidc_subject="")
    if not (moved := accounts.filter(oidc_issuer=old).update(oidc_issuer=new)):
        known = ", ".join(map(repr, sorted(set(accounts.values_list("oidc_issuer", flat=True))))) or "none"
        raise click.ClickException(f"No account is from {old!r}. Issuers: {known}.")
    click.echo(f"Moved {counted(moved, 'account')} to {new}.")
