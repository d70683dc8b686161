"""An S3 server for the tests.

`python -m tests.services COMMAND...` runs a command, such as pytest, with PostgreSQL and Redis in its environment.
"""

import os
import socket
import subprocess
import sys

import boto3

from benchmarks.harness.services import PostgreSQL, Redis, Server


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


if __name__ == "__main__":
    with PostgreSQL() as database, Redis() as broker:
        team = {"DATABASE_URL": database.url(), "CELERY_BROKER_URL": broker.url()}
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | team))
