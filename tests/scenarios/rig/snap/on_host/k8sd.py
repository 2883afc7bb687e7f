"""The snap's daemon: its own list of control planes, and its joins with their reverts, which live in memory."""

import base64
import json
import os
import secrets
import socketserver
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import containerd
import node
from link import COMMON, PORT, SOCKET, STATE, Error, call

IDENTITY, DATABASE, QUIRK = STATE / "daemon.yaml", STATE / "database/cluster.json", Path("/tmp/on-failure.json")


class Daemon:
    """Its public methods are what the command and the other daemons call."""

    def __init__(self):
        self._server, self._containerd = None, containerd.remembered_base()
        if DATABASE.exists():
            self._listen()
            _quietly(node.run, "snap", "start", *node.services(), "--enable")

    def is_in_a_cluster(self):
        return DATABASE.exists()

    def local_node_status(self):
        return IDENTITY.read_text()

    def status(self, output_format, timeout):
        cluster = self._cluster()
        members = [
            {"name": name, "address": f"{address}:{PORT}", "cluster-role": "control-plane", "datastore-role": "voter"}
            for name, address in cluster["members"].items()
        ]
        return json.dumps({"members": members, "datastore": {"type": cluster["config"].get("datastore-type", "etcd")}})

    def get_join_token(self, name, worker, expires_in, timeout):
        cluster, secret = self._cluster(), secrets.token_hex(16)
        cluster["tokens"][secret] = [name, time.time() + expires_in]
        self._publish(cluster)
        token = {"secret": secret, "worker": worker, "join_addresses": [*cluster["members"].values()]}
        return base64.b64encode(json.dumps(token).encode()).decode()

    def bootstrap(self, name, address, config, timeout):
        def work(undo):
            cluster = {"members": {name: address}, "tokens": {}, "config": config}
            cluster["shared"] = node.issue(name, address, {})[1]
            self.store(cluster)
            self._become_control_plane(name, address, config, time.monotonic() + timeout, undo)

        return self._attempt(name, address, config, work)

    def join_cluster(self, token, name, address, config, timeout):
        token = json.loads(base64.b64decode(token))

        def work(undo):
            peers = token["join_addresses"]
            given = _ask_any(peers, "admit", secret=token["secret"], name=name, address=address, worker=token["worker"])
            if token["worker"]:
                self.store({"members": {name: address}, "config": {}})
                node.write(node.CONFIG, given)
                node.write(COMMON, {"lock/worker": ""})
                node.start("k8s-apiserver-proxy", {"endpoint": peers[0]})
                node.start_kubelet(name, address, config, self._containerd, "worker")
            else:
                undo.callback(_quietly, _ask_any, peers, "drop", name=name)
                self.store(given)
                self._become_control_plane(name, address, config, time.monotonic() + timeout, undo)

        return self._attempt(name, address, config, work)

    def remove_node(self, name, force, timeout):
        members = self._cluster()["members"]
        others = [address for it, address in members.items() if it != name]
        with suppress(Error if force else ()):
            node.kubectl("delete", "node", name, "--ignore-not-found")
        with suppress(Error if force else ()):
            if name in members and self._has_etcd():
                listed = json.loads(node.etcdctl(others, "member", "list", "-wjson"))["members"]
                found = [it for it in listed if it.get("name") == name]
                if not found:
                    raise Error(f"failed to delete node from datastore: there is no member {name}")
                node.etcdctl(others, "member", "remove", f"{found[0]['ID']:x}")
        if name in members:
            self.drop(name)
            _quietly(call, members[name], "leave")
        return f"Removed {name} from cluster."

    def admit(self, secret, name, address, worker):
        cluster = self._cluster()
        its_name, expiry = cluster["tokens"].pop(secret, ("", 0))
        if its_name != name or expiry < time.time():
            raise Error("invalid token")
        if name in cluster["members"]:
            raise Error(f'A remote with name "{name}" already exists')
        cluster["members"].update({} if worker else {name: address})
        self._publish(cluster, but=address)
        if not worker:
            return cluster
        files = node.issue(name, address, cluster["shared"])[0]
        return {path: files[path] for path in ("kubelet.conf", "pki/ca.crt", "pki/client-ca.crt")}

    def drop(self, name):
        cluster = self._cluster()
        cluster["members"].pop(name, None)
        self._publish(cluster)

    def store(self, cluster):
        node.write(STATE, {"database/new": json.dumps(cluster)})
        DATABASE.with_name("new").rename(DATABASE)

    def leave(self):
        node.clean_up(self._containerd)
        self._server.shutdown()
        self._server.server_close()
        DATABASE.unlink(missing_ok=True)
        self._containerd = containerd.remembered_base()  # The real one starts anew.
        IDENTITY.unlink()

    def _attempt(self, name, address, config, work):
        if given := config.get("containerd-base-dir"):
            self._containerd = containerd.base_under(given)
        containerd.require_vacant(self._containerd)
        IDENTITY.write_text(json.dumps({"name": name, "address": address}))
        self._listen()
        undo = ExitStack()
        undo.callback(self.leave)
        try:
            work(undo)
        except Error:
            quirk = json.loads(QUIRK.read_text()) if QUIRK.exists() else {}
            if quirk.get("crash"):
                os._exit(1)
            if "revert_after" in quirk:
                threading.Timer(quirk["revert_after"], undo.close).start()
            else:
                undo.close()
            raise
        return f'Cluster services have started on "{name}".'

    def _become_control_plane(self, name, address, config, deadline, undo):
        cluster = self._cluster()
        settings, others = cluster["config"], [it for it in cluster["members"].values() if it != address]
        node.write(node.CONFIG, node.issue(name, address, cluster["shared"])[0])
        if not self._has_etcd():
            pair = {f"apiserver-etcd-client.{it}": settings[f"datastore-client-{it}"] for it in ("crt", "key")}
            node.write(node.PKI, {"etcd/ca.crt": settings["datastore-ca-crt"], **pair})
        elif others:
            add = ("member", "add", name, "--learner", f"--peer-urls=https://{address}:2380", "-wjson")
            added = json.loads(_retry("add etcd learner", deadline, node.etcdctl, others, *add))
            member = f"{added['member']['ID']:x}"
            undo.callback(_quietly, node.etcdctl, others, "member", "remove", member)
            node.start_etcd(name, address, {it["name"]: it["peerURLs"][0] for it in added["members"] if "name" in it})
            _retry("promote etcd learner", deadline, node.etcdctl, others, "member", "promote", member)
        else:
            node.start_etcd(name, address, {})
        node.start_control_plane(address, settings.get("datastore-servers", ["https://127.0.0.1:2379"]))
        _retry("wait for kube-apiserver", deadline, node.kubectl, "get", "--raw=/readyz")
        node.start_kubelet(name, address, config, self._containerd, "control-plane")

    def _has_etcd(self):
        return self._cluster()["config"].get("datastore-type", "etcd") == "etcd"

    def _cluster(self):
        return json.loads(DATABASE.read_text())

    def _publish(self, cluster, but=""):
        self.store(cluster)
        for address in set(cluster["members"].values()) - {but}:
            _quietly(call, address, "store", cluster=cluster)

    def _listen(self):
        self._server = _Server(("", PORT), self._serve)
        threading.Thread(target=self._server.serve_forever, args=(0.05,)).start()

    def _serve(self, link, *_):
        with suppress(OSError, ValueError):  # Preflight only knocks, and a command may have been killed.
            method, arguments = json.loads(link.makefile().readline())
            try:
                reply = [None, getattr(self, method)(**arguments)]
            except Error as error:
                reply = [str(error), None]
            link.sendall(json.dumps(reply).encode() + b"\n")


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True


def _quietly(function, *arguments, **named):
    with suppress(Error):
        function(*arguments, **named)


def _retry(what, deadline, function, *arguments):
    while True:
        try:
            return function(*arguments)
        except Error as error:
            if time.monotonic() > deadline:
                raise Error(f"failed to {what}: {error}") from error
            time.sleep(0.5)


def _ask_any(peers, method, **arguments):
    for address in peers[:-1]:
        with suppress(Error):
            return call(address, method, **arguments)
    return call(peers[-1], method, **arguments)


DATABASE.parent.mkdir(parents=True, exist_ok=True)
SOCKET.unlink(missing_ok=True)
socketserver.ThreadingUnixStreamServer(str(SOCKET), Daemon()._serve).serve_forever()
