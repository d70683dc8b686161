"""Following an OpenID provider to its new name."""

from django.db import transaction

from annotator.accounts.models import User
from annotator.audit.models import Action
from annotator.audit.recording import audit
from annotator.wording import counted
from imaging.errors import InputError


@transaction.atomic
def move_accounts(old: str, new: str) -> int:
    accounts = User.objects.exclude(oidc_subject="")
    if not (moved := accounts.filter(oidc_issuer=old).update(oidc_issuer=new)):
        known = ", ".join(map(repr, sorted(set(accounts.values_list("oidc_issuer", flat=True))))) or "none"
        raise InputError(f"No account is from {old!r}. Issuers: {known}.")
    audit(Action.CHANGED, f"Changed the issuer of {counted(moved, 'account')} from {old} to {new}")
    return moved
