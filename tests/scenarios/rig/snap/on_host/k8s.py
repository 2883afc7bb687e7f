"""The command `k8s`."""

import argparse
import json
import socket
import sys
from pathlib import Path

import containerd
from link import Error, call


def seconds(text):
    return int(text.removesuffix("s"))


def main(command):
    parser = argparse.ArgumentParser(prog=f"k8s {command}", allow_abbrev=False)
    add = parser.add_argument
    if command != "local-node-status":
        add("--timeout", type=seconds, default=90)
    if command in ("bootstrap", "join-cluster"):
        if command == "join-cluster":
            add("token")
        add("--name", default=socket.gethostname())
        add("--address", default=socket.gethostbyname(socket.gethostname()))
        add("--file", dest="config", type=lambda path: json.loads(Path(path).read_text()), default={})
    elif command == "get-join-token":
        add("name")
        add("--worker", action="store_true")
        add("--expires-in", type=seconds, default=24 * 3600)
    elif command == "remove-node":
        add("name")
        add("--force", action="store_true")
    elif command == "status":
        add("--output-format", choices=["json"], required=True)
    given = vars(parser.parse_args())

    is_in_a_cluster, begins = call("", "is_in_a_cluster"), command in ("bootstrap", "join-cluster")
    if is_in_a_cluster == begins:
        raise Error(f"The node is {'already part of a' if begins else 'not part of a Kubernetes'} cluster")
    if begins:  # It knows nothing of the folder that k8sd may add or remember.
        containerd.require_vacant(given["config"].get("containerd-base-dir") or "/")
    if begins or command == "remove-node":
        print("This may take a few seconds, please wait.", file=sys.stderr, flush=True)
    print(call("", command.replace("-", "_"), **given))


try:
    main(Path(sys.argv[0]).name)
except Error as error:
    sys.exit(f"Error: {error}")
