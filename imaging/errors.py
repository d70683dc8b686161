"""The error that users are meant to read."""


class InputError(ValueError):
    """Something a user supplied or asked for cannot be used.

    The message is a whole sentence that names the cause, and no patient. Pages, jobs and the command line show it as
    it is.
    """
