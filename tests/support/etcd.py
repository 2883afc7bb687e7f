"""Real etcd clusters on loopback with mutual TLS, watched and arranged with etcdctl."""

from __future__ import annotations

import json
import os
import shutil
import signal
import socket
import subprocess
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tests.support.debian_programs import etcd_programs
from tests.support.etcd_pki import Pki
from tests.support.etcd_relay import Cable, Relay
from tests.support.waiting import until

VERSIONS = ("3.4", "3.5", "3.6", "3.7")


@dataclass
class Server:
    """One etcd, which may or may not be a member, or running."""

    name: str
    peer_url: str
    client_url: str
    advertised_url: str
    data: Path
    flags: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    listen_peer_url: str | None = None
    process: subprocess.Popen[bytes] | None = None

    @property
    def log(self) -> Path:
        return self.data.with_suffix(".log")

    def flag(self, name: str) -> str:
        assert self.process
        return dict(word.partition("=")[::2] for word in self.process.args)[f"--{name}"]

    def stop(self) -> None:
        assert self.process
        self.process.terminate()
        self.process.wait()

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()

    def freeze(self) -> None:
        assert self.process
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)


class Etcd(ExitStack):
    """A cluster. Leaving the context ends its processes and deletes its data."""

    def __init__(self, version: str, pki: Pki, folder: Path, scheme: str = "https") -> None:
        super().__init__()
        self.pki = pki
        self.servers: list[Server] = []
        self._programs = etcd_programs(version)
        self._folder = folder
        self._scheme = scheme

    def reserve_url(self, host: str = "127.0.0.1") -> str:
        """A URL that refuses connections until it is listened on, and whose port nobody else will be given."""
        holder = self.enter_context(socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET))
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((host, 0))
        return f"{self._scheme}://{f'[{host}]' if ':' in host else host}:{holder.getsockname()[1]}"

    def new_server(self, *flags: str, host: str = "127.0.0.1") -> Server:
        name, client_url = f"cp{len(self.servers) + 1}", self.reserve_url(host)
        server = Server(name, self.reserve_url(host), client_url, client_url, self._folder / name, list(flags))
        self.servers.append(server)
        self.callback(shutil.rmtree, server.data, ignore_errors=True)
        self.callback(server.kill)
        return server

    def relay_to(self, server: Server) -> Relay:
        """Put a relay before a server that has yet to start. It advertises the relay, so no client gets past it."""
        server.advertised_url = self.reserve_url()
        return self.enter_context(Relay(server.advertised_url, server.client_url, self.pki))

    def cable_to(self, server: Server) -> Cable:
        """Lead the peer connections to a server that has yet to start through a cable."""
        server.listen_peer_url = self.reserve_url()
        return self.enter_context(Cable(server.peer_url, server.listen_peer_url))

    def bootstrap(self, size: int, *flags: str) -> list[Server]:
        return self.found([self.new_server(*flags) for _ in range(size)])

    def found(self, servers: list[Server]) -> list[Server]:
        for server in servers:
            self.start(server, _initial_cluster(servers), state="new")
        for server in servers:
            self.await_serving(server)
        return servers

    def start(self, server: Server, initial_cluster: str, state: str = "existing") -> None:
        command = [
            str(self._programs / "etcd"),
            f"--name={server.name}",
            f"--data-dir={server.data}",
            f"--listen-peer-urls={server.listen_peer_url or server.peer_url}",
            f"--initial-advertise-peer-urls={server.peer_url}",
            f"--listen-client-urls={server.client_url}",
            f"--advertise-client-urls={server.advertised_url}",
            f"--initial-cluster={initial_cluster}",
            f"--initial-cluster-state={state}",
            "--logger=zap",
            "--pre-vote",
            *server.flags,
        ]
        for prefix in ("", "peer-") if self._scheme == "https" else ():
            command += [
                f"--{prefix}cert-file={self.pki.server_cert}",
                f"--{prefix}key-file={self.pki.server_key}",
                f"--{prefix}trusted-ca-file={self.pki.ca_cert}",
                f"--{prefix}client-cert-auth",
            ]
        with server.log.open("wb") as log:
            server.process = subprocess.Popen(command, stdout=log, stderr=log, env=server.environment)

    def restart(self, server: Server) -> None:
        self.start(server, _initial_cluster([server]))

    def restore(self, snapshot: Path) -> Server:
        """A cluster of its own, which etcd's tool has made of the snapshot."""
        server, tool = self.new_server(), self._programs / "etcdutl"
        command = [tool if tool.exists() else tool.with_name("etcdctl"), "snapshot", "restore", snapshot]
        command += [f"--name={server.name}", f"--data-dir={server.data}"]
        command += [
            f"--initial-cluster={_initial_cluster([server])}",
            f"--initial-advertise-peer-urls={server.peer_url}",
        ]
        subprocess.run(command, check=True, capture_output=True, env={})
        return self.found([server])[0]

    def add_learner(self, server: Server) -> str:
        """Returns the value for --initial-cluster. Repeats until etcd's five seconds of "unhealthy cluster" pass."""
        command = ("member", "add", server.name, "--learner", f"--peer-urls={server.peer_url}")
        until("the learner added", lambda: self.try_ctl(*command).returncode == 0)
        members = {url for member in self.members().values() for url in member["peerURLs"]}
        return _initial_cluster([each for each in self.servers if each.peer_url in members])

    def start_learner(self, server: Server) -> Server:
        self.start(server, self.add_learner(server))
        self.await_serving(server)
        return server

    def await_serving(self, server: Server) -> None:
        def serves() -> bool:
            assert server.process
            assert server.process.poll() is None, server.log.read_text()
            return "serving client traffic" in server.log.read_text()

        until(f"{server.name} serve", serves)

    def try_ctl(self, *args: str, via: Server | None = None, stdin: str = "") -> subprocess.CompletedProcess[str]:
        command = [str(self._programs / "etcdctl"), f"--endpoints={(via or self.servers[0]).client_url}"]
        if self._scheme == "https":
            command += [
                f"--cacert={self.pki.ca_cert}",
                f"--cert={self.pki.client_cert}",
                f"--key={self.pki.client_key}",
            ]
        return subprocess.run(
            [*command, "--dial-timeout=10s", *args], input=stdin, capture_output=True, text=True, env={}
        )

    def ctl(self, *args: str, via: Server | None = None) -> str:
        done = self.try_ctl(*args, via=via)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def members(self, via: Server | None = None) -> dict[str, dict[str, Any]]:
        """etcdctl's member list, by hexadecimal ID."""
        listed = json.loads(self.ctl("member", "list", "--write-out=json", via=via))["members"]
        return {f"{member['ID']:x}": member for member in listed}

    def roles(self) -> dict[str, str]:
        """Whether each member is a voter or a learner, by the name of the server that has its peer URL."""
        names = {server.peer_url: server.name for server in self.servers}
        return {
            names[member["peerURLs"][0]]: "learner" if member.get("isLearner") else "voter"
            for member in self.members().values()
        }

    def id_of(self, server: Server) -> str:
        (member_id,) = (key for key, member in self.members().items() if server.peer_url in member["peerURLs"])
        return member_id

    def status(self, server: Server) -> dict[str, Any]:
        status: dict[str, Any] = json.loads(self.ctl("endpoint", "status", "--write-out=json", via=server))[0]["Status"]
        return status

    def make_leader(self, server: Server) -> None:
        status = self.status(server)
        if status["leader"] != status["header"]["member_id"]:
            leader = next(each for each in self.servers if self.id_of(each) == f"{status['leader']:x}")
            self.ctl("move-leader", self.id_of(server), via=leader)

    def revision(self) -> int:
        """It rises with every write to a key."""
        return int(json.loads(self.ctl("get", "probe", "--write-out=json"))["header"]["revision"])

    def takes_writes(self) -> bool:
        return self.try_ctl("put", "probe", "value").returncode == 0

    def fill(self) -> None:
        """Put a lone server's database file over its quota, and raise the alarm.

        Writes are refused before they would cross the quota, so it is the quota that is lowered afterwards.
        """
        (server,) = self.servers
        assert self.try_ctl("put", "ballast", stdin="x" * 2 * _QUOTA_BYTES).returncode == 0
        server.stop()
        server.flags.append(f"--quota-backend-bytes={_QUOTA_BYTES}")
        self.restart(server)
        self.await_serving(server)
        assert not self.takes_writes()
        assert "NOSPACE" in self.ctl("alarm", "list")
        assert self.status(server)["dbSize"] > _QUOTA_BYTES


_QUOTA_BYTES = 300_000


def _initial_cluster(servers: Sequence[Server]) -> str:
    return ",".join(f"{server.name}={server.peer_url}" for server in servers)
