"""S3, nginx and Redis with TLS, for the tests.

`python -m tests.services COMMAND...` runs a command, such as pytest, with PostgreSQL and Redis in its environment.
"""

import os
import socket
import subprocess
import sys
from pathlib import Path

import boto3

from benchmarks.harness.services import PostgreSQL, Redis, Server, find_program


class S3(Server):
    def command(self):
        return [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", str(self.port)]

    def client(self):
        keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test", "region_name": "us-east-1"}
        return boto3.client("s3", endpoint_url=f"http://127.0.0.1:{self.port}", **keys)

    def answers(self):
        socket.create_connection(("127.0.0.1", self.port)).close()
        return self.client().create_bucket(Bucket="scans")

    def environment(self, prefix):
        return {
            "CONTOURLOOP_FILES": f"s3://scans/{prefix}",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def keys(self, prefix):
        return [
            item["Key"] for item in self.client().list_objects_v2(Bucket="scans", Prefix=prefix).get("Contents", [])
        ]


class WithTLS(Server):
    """Its `certificate` is self-signed, and for 127.0.0.1 alone."""

    def start(self):
        self.certificate, self.key = f"{self.folder}/certificate.pem", f"{self.folder}/key.pem"
        kind = ["-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "1"]
        names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
        files = ["-out", self.certificate, "-keyout", self.key]
        subprocess.run([find_program("openssl"), "req", *kind, *names, *files], check=True, **self.options)
        super().start()

    def answers(self):
        socket.create_connection(("127.0.0.1", self.port)).close()
        return True


class RedisWithTLS(WithTLS):
    def command(self):
        tls = ["--tls-port", str(self.port), "--tls-cert-file", self.certificate, "--tls-key-file", self.key]
        return [find_program("redis-server"), "--bind", "127.0.0.1", "--port", "0", *tls, "--tls-auth-clients", "no"]


class Nginx(WithTLS):
    """A proxy in front of the address `behind`, with further `directives`."""

    def __init__(self, behind, directives=""):
        self.behind, self.directives = behind, directives

    def command(self):
        self.url = f"https://127.0.0.1:{self.port}"
        folders = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        Path(self.folder, "nginx.conf").write_text(f"""
            daemon off; master_process off; pid nginx.pid; events {{}}
            http {{ {folders} access_log off; client_max_body_size 256m;
                server {{
                    listen 127.0.0.1:{self.port} ssl;
                    ssl_certificate {self.certificate}; ssl_certificate_key {self.key};
                    location / {{ proxy_pass {self.behind}; proxy_set_header Host $http_host; {self.directives} }}
                }}
            }}""")
        return [find_program("nginx"), "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]


if __name__ == "__main__":
    with PostgreSQL() as database, Redis() as broker:
        team = {"DATABASE_URL": database.url(), "CELERY_BROKER_URL": broker.url()}
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | team))
