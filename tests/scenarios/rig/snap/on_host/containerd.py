"""Where each release puts its containerd, and the files in which it notes that."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

from link import COMMON, SNAP, Error

_LOCKS = COMMON / "lock"
_BASE_LOCK = _LOCKS / ".containerd-base-dir"


def remembered_base():
    return Path(_BASE_LOCK.read_text() if _BASE_LOCK.exists() else "/")


def base_under(given):
    version = json.loads((SNAP / "bom.json").read_text())["components"]["kubernetes"]["version"]
    return Path(given, "k8s-containerd" if int(version.split(".")[1]) <= 35 else "")


def require_vacant(base):
    if (state := Path(base, "run/containerd")).exists():
        raise Error(f"The path '{state}' required for the containerd socket already exists.")


def set_up(base):
    """Returns its flags."""
    config, state = base / "etc/containerd", base / "run/containerd"
    for folder in (config / "conf.d", config / "hosts.d", Path("/opt/cni/bin"), _LOCKS):
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    (config / "config.toml").write_text("version = 2\n")
    for lock, folder in _locked(base).items():
        lock.write_text(str(folder))
    _BASE_LOCK.write_text(str(base))
    root = base / "var/lib/containerd"
    return {"address": state / "containerd.sock", "config": config / "config.toml", "root": root, "state": state}


def clean_up(base):
    """The note of the base itself stays."""
    for lock, folder in _locked(base).items():
        with suppress(OSError):
            if lock.read_text() == str(folder):
                if folder != Path("/var/lib/containerd"):  # The lab could not pull its images again.
                    shutil.rmtree(folder, ignore_errors=True)
                lock.unlink()


def _locked(base):
    return {
        _LOCKS / "containerd-socket-path": base / "run/containerd",
        _LOCKS / "containerd-config-dir": base / "etc/containerd",
        _LOCKS / "containerd-root-dir": base / "var/lib/containerd",
        _LOCKS / "containerd-cni-bin-dir": Path("/opt/cni/bin"),
    }
