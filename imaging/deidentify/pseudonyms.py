"""Stand-ins that are the same every time, and cannot be worked back without the installation's key."""

import base64
import hmac
import re
from dataclasses import dataclass
from datetime import timedelta

PSEUDONYM = re.compile(r"CL-[A-Z2-7]{10}")
# Further scans of a patient are numbered.
PSEUDONYMOUS_NAME = re.compile(rf"{PSEUDONYM.pattern}(-\d+)?")


@dataclass(frozen=True)
class Pseudonyms:
    key: bytes

    def patient(self, identity: str) -> str:
        """A pseudonym is its own, so that an export that comes back joins the patient it left."""
        if PSEUDONYM.fullmatch(identity):
            return identity
        return "CL-" + base64.b32encode(self._digest("patient", identity)).decode()[:10]

    def uid(self, original: str) -> str:
        return f"2.25.{int.from_bytes(self._digest('uid', original)[:16])}"

    def date_shift(self, pseudonym: str) -> timedelta:
        """One to ten years back. All of a patient's dates move together, so the time between scans is kept."""
        return -timedelta(days=366 + int.from_bytes(self._digest("date", pseudonym)) % 3287)

    def _digest(self, purpose: str, value: str) -> bytes:
        return hmac.digest(self.key, f"{purpose}:{value}".encode(), "sha256")
