"""Turning whatever a malformed file sets off into a refusal of that file alone."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from imaging.errors import NO_ROOM, InputError

logger = logging.getLogger(__name__)


@contextmanager
def as_input_error() -> Iterator[None]:
    """Libraries quote file names and header values in their errors, so only the kind and place are passed on."""
    try:
        yield
    except InputError:
        raise
    except OSError as error:
        if error.errno in NO_ROOM:
            raise
        raise InputError(f"It cannot be opened: {error.strerror or type(error).__name__}.") from None
    except Exception as error:
        place = "".join(traceback.format_tb(error.__traceback__))
        logger.warning("Reading a file failed with %s\n%s", type(error).__name__, place)
        raise InputError(f"It is malformed in a way that cannot be read ({type(error).__name__}).") from None
