"""The broker and the storage behind TLS, under the settings that the documented variables give."""

import runpy
from importlib import import_module

import pytest
from celery import Celery
from django.core.files.storage import default_storage
from kombu.exceptions import OperationalError

from annotator.files import local_path, store_file, stored_names
from tests.services import Nginx, RedisWithTLS


@pytest.fixture
def settings_from(monkeypatch):
    def load(**environment):
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        return runpy.run_path(import_module("annotator.settings").__file__)

    return load


@pytest.fixture(scope="module")
def tls_broker(program):
    program("redis-server")
    with RedisWithTLS() as server:
        yield server


@pytest.fixture
def connect(settings_from):
    def connect(url, **environment):
        with Celery(set_as_current=False) as app:
            app.config_from_object(settings_from(CELERY_BROKER_URL=url, **environment), namespace="CELERY")
            with app.connection_for_write() as connection:
                return connection.ensure_connection(max_retries=0).connected

    return connect


@pytest.mark.parametrize("scheme", ["rediss", "amqps"])
def test_a_broker_needs_a_trusted_certificate_for_its_own_name(tls_broker, connect, scheme):
    """The handshake fails before either protocol is spoken, so Redis can stand in for RabbitMQ."""
    with pytest.raises(OperationalError, match=r"self.signed certificate"):
        connect(f"{scheme}://127.0.0.1:{tls_broker.port}/0")
    with pytest.raises(OperationalError, match="Hostname mismatch"):
        connect(f"{scheme}://localhost:{tls_broker.port}/0", SSL_CERT_FILE=tls_broker.certificate)


def test_redis_is_trusted_by_a_certificate_in_the_address_or_the_environment(tls_broker, connect):
    url, trusting = f"rediss://127.0.0.1:{tls_broker.port}/0", f"?ssl_ca_certs={tls_broker.certificate}"

    assert connect(url + trusting)
    with pytest.raises(OperationalError, match="Hostname mismatch"):
        connect(url.replace("127.0.0.1", "localhost") + trusting)
    assert connect(url, SSL_CERT_FILE=tls_broker.certificate)


def test_a_brokers_warnings_are_logged(settings_from):
    loggers = settings_from(CELERY_BROKER_URL="rediss://127.0.0.1/0")["LOGGING"]["loggers"]

    assert loggers["kombu.connection"]["level"] == "WARNING"


@pytest.mark.parametrize("size", [1000, 9 * 2**20], ids=["whole", "in parts"])
def test_files_are_kept_by_an_s3_that_refuses_the_newer_checksums(s3, settings, settings_from, program, size):
    program("nginx")
    headers = ("trailer", "sdk_checksum_algorithm", "checksum_algorithm", "checksum_crc32", "checksum_mode")
    refusals = "".join(f"if ($http_x_amz_{header}) {{ return 400; }}" for header in headers)
    unsigned = 'if ($http_x_amz_content_sha256 !~ "^[0-9a-f]+$") { return 400; }'
    with Nginx(f"http://127.0.0.1:{s3.port}", refusals + unsigned) as proxy:
        secure = {"AWS_ENDPOINT_URL": proxy.url, "AWS_CA_BUNDLE": proxy.certificate}
        settings.STORAGES = settings_from(**s3.environment("strict") | secure)["STORAGES"]

        name = store_file("checked", ".bin", lambda file: file.write(b"x" * size))

        assert local_path(name).read_bytes() == b"x" * size
        local_path(name).unlink()
        default_storage.delete(name)
        assert list(stored_names("checked")) == []
