"""The error that users are meant to read."""

import errno

# A full disk is no fault of the input, so these pass on as they are.
NO_ROOM = (errno.ENOSPC, errno.EDQUOT)


class InputError(ValueError):
    """Something a user supplied or asked for cannot be used.

    The message is a whole sentence that names the cause, and no patient. Pages, jobs and the command line show it as
    it is.
    """
