"""Encrypting whatever may identify a patient, with keys derived from the installation's secret."""

import json
import os
import zlib
from base64 import b64decode, b64encode
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from django.utils.crypto import salted_hmac

from imaging.deidentify.pseudonyms import Pseudonyms
from imaging.errors import InputError

NONCE_BYTES = 12


def _key(purpose: str) -> bytes:
    return salted_hmac("annotator.imports", purpose, algorithm="sha256").digest()


def pseudonyms() -> Pseudonyms:
    return Pseudonyms(_key("pseudonyms"))


def seal_bytes(plain: bytes) -> bytes:
    nonce = os.urandom(NONCE_BYTES)
    return nonce + AESGCM(_key("sealing")).encrypt(nonce, plain, None)


def unseal_bytes(sealed: bytes | memoryview) -> bytes:
    try:
        return AESGCM(_key("sealing")).decrypt(bytes(sealed[:NONCE_BYTES]), bytes(sealed[NONCE_BYTES:]), None)
    except InvalidTag as error:
        raise InputError(
            "Encrypted records cannot be opened, because the installation's secret key changed."
        ) from error


def seal(value: Any) -> bytes:
    return seal_bytes(zlib.compress(json.dumps(value).encode(), 1))


def unseal(sealed: bytes | memoryview) -> Any:
    return json.loads(zlib.decompress(unseal_bytes(sealed)))


def seal_text(value: Any) -> str:
    """For a job's arguments, which are JSON and are kept."""
    return b64encode(seal(value)).decode()


def unseal_text(sealed: str) -> Any:
    return unseal(b64decode(sealed))
