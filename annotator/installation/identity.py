"""Making sure that every machine of an installation has the same secret key, and that it lies in a safe place."""

import os

import click
from django.conf import settings

from annotator.installation.models import Identity
from annotator.secret_key import IN_HOME, fingerprint_of, key_file, move_key_out, own_key_file
from imaging.errors import InputError

VARIABLE = "CONTOURLOOP_SECRET_KEY"


def key_source() -> str:
    return VARIABLE if os.environ.get(VARIABLE) else str(key_file(settings.HOME))


def key_fingerprint() -> str:
    return fingerprint_of(settings.SECRET_KEY)


def stored_fingerprint() -> str:
    """Of the key that the database was made with."""
    return Identity.objects.get_or_create(pk=1, defaults={"key_fingerprint": key_fingerprint()})[0].key_fingerprint


def how_to_give(fingerprint: str) -> str:
    place = VARIABLE if os.environ.get(VARIABLE) else f"{settings.HOME / IN_HOME}, or in {VARIABLE}"
    if (here := own_key_file(fingerprint)) and os.access(here, os.R_OK):
        return f"Put that key, which is in {here}, in {place}."
    return (
        f"Put that key in {place}. If it was generated, the first machine has it in "
        f"~/.config/contourloop/keys/{fingerprint}, or in {IN_HOME} in its CONTOURLOOP_HOME."
    )


def check_secret_key() -> None:
    """With another key, one patient would get two pseudonyms, and the link table could not be read."""
    if (stored := stored_fingerprint()) != key_fingerprint():
        raise InputError(f"This database was made with another secret key. {how_to_give(stored)}")


def put_key_away() -> None:
    """Only once the key is known to be right, and the database upgraded: version 0.1 looks in the home folder."""
    if not os.environ.get(VARIABLE) and (moved := move_key_out(settings.HOME, settings.SECRET_KEY)):
        click.echo(f"Moved the secret key out of the data folder, to {moved}. Keep a copy in another place.", err=True)


def key_warning() -> str:
    if key_source() != str(settings.HOME / IN_HOME):
        return ""
    return (
        "The secret key lies beside the database, since this user has no lasting configuration folder to keep it in. "
        f"Set XDG_CONFIG_HOME to one, or put the key in {VARIABLE} and delete {key_source()}."
    )
