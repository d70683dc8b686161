import logging


class WithoutRequest(logging.Filter):
    """Django logs a failed request with its query, such as a patient's name, and its path, such as a secret link."""

    def filter(self, record: logging.LogRecord) -> bool:
        match = getattr(vars(record).pop("request", None), "resolver_match", None)
        if match and record.name == "django.request":
            record.msg, record.args = "%s: status %s", (match.route, vars(record).get("status_code"))
        return True
