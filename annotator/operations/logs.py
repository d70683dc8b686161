import logging


class WithoutRequest(logging.Filter):
    """Django attaches the request to its errors, and a JSON log would print its query, such as a patient's name."""

    def filter(self, record: logging.LogRecord) -> bool:
        vars(record).pop("request", None)
        return True
