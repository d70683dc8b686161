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
