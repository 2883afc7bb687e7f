"""Start one of the snap's services, from its file of arguments."""

import contextlib
import os
import select
import shlex
import signal
import socket
import socketserver
import sys

from link import COMMON, SNAP


def relay(client, *_):
    """A worker's way to the API server."""
    with contextlib.suppress(OSError), socket.create_connection((arguments[0].partition("=")[2], 6443)) as server:
        while True:
            source = select.select([client, server], [], [])[0][0]
            data = source.recv(65536)
            if not data:
                return
            (server if source is client else client).sendall(data)


name = sys.argv[1]
arguments = shlex.split((COMMON / "args" / name).read_text())
if os.path.exists(f"/tmp/broken-{name}"):
    sys.exit(f"{name} is broken")
if name == "kube-proxy":  # The lab has none.
    signal.pause()
if name == "k8s-apiserver-proxy":
    socketserver.ThreadingTCPServer.allow_reuse_address = True
    socketserver.ThreadingTCPServer(("127.0.0.1", 6443), relay).serve_forever()
os.execv(SNAP / "bin" / name, [name, *arguments])
