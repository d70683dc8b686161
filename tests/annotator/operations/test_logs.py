import logging

from annotator.operations.logs import WithoutRequest


def test_a_failed_request_is_logged_without_the_secret_in_its_path(db, client, caplog):
    caplog.set_level(logging.WARNING, "django.request")
    client.get("/join/the-secret/")
    (record,) = caplog.records

    WithoutRequest().filter(record)

    assert record.getMessage() == "join/<slug:secret>/: status 404"
