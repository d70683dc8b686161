"""Debian's Orthanc, reachable on loopback only.

Orthanc cannot be told which address to listen on, so it runs in a network namespace that has nothing but its own
loopback. This file, run inside that namespace, relays to it from a socket that was bound to 127.0.0.1 outside.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress

PLUGIN = "/usr/share/orthanc/plugins/libOrthancDicomWeb.so"
ISOLATED = ("unshare", "--map-root-user", "--net")
PORT_INSIDE = 8042
ACCOUNT = ("contourloop", "a long PACS password")


@contextmanager
def running_orthanc(program, folder, **options):
    """Yields its address. Requests wait until it has started."""
    configuration = {
        "StorageDirectory": str(folder),
        "IndexDirectory": str(folder),
        "Plugins": [PLUGIN],
        "HttpPort": PORT_INSIDE,
        "DicomServerEnabled": False,
        "RemoteAccessAllowed": False,
        "AuthenticationEnabled": True,
        "RegisteredUsers": dict([ACCOUNT]),
        "SyncStorageArea": False,
    }
    (folder / "orthanc.json").write_text(json.dumps(configuration | options))
    with socket.create_server(("127.0.0.1", 0)) as listener, (folder / "orthanc.log").open("w") as log:
        command = [*ISOLATED, sys.executable, __file__, str(listener.fileno()), program, folder / "orthanc.json"]
        relay = subprocess.Popen(command, pass_fds=[listener.fileno()], stderr=log, start_new_session=True)
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            os.killpg(relay.pid, signal.SIGKILL)
            relay.wait()


def pump(source, sink):
    with suppress(OSError):
        while data := source.recv(2**16):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


def connect_inside(orthanc):
    while orthanc.poll() is None:
        with suppress(ConnectionRefusedError):
            return socket.create_connection(("127.0.0.1", PORT_INSIDE))
        time.sleep(0.05)
    sys.exit("Orthanc has stopped.")


def serve(descriptor, *command):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    orthanc, listener = subprocess.Popen(command), socket.socket(fileno=int(descriptor))
    while True:
        outside, inside = listener.accept()[0], connect_inside(orthanc)
        for ends in ((outside, inside), (inside, outside)):
            ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=pump, args=ends, daemon=True).start()


if __name__ == "__main__":
    serve(*sys.argv[1:])
