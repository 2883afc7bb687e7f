"""cleanjoin_wipe, in words. No I/O."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils._attempt.journal import BACKUPS, Places
from ...module_utils._rules.attempt import Attempt, Leaver
from .._surveyed import Host


def planned(attempt: Attempt, leaver: Leaver) -> str:
    what = f"{attempt.distribution}'s files{' and etcd data' * leaver.cleans_etcd_data}"
    if leaver.wipes:
        return f"delete {what} for good, with what earlier attempts of this cluster have moved aside"
    return f"move {what} aside"


def done(attempt: Attempt, is_wiped: bool, folders: Sequence[str]) -> str:
    aside = str(Places(attempt.id).aside)
    if not is_wiped:
        return f"moved {attempt.distribution}'s files and data to {aside}"
    earlier = ", ".join(it for it in folders if it != aside)
    return f"deleted {attempt.distribution}'s files and data" + (earlier and f", and {earlier}")


def about_what_is_held(paths: Sequence[str]) -> list[str]:
    return [f"It still has keys or data in {', '.join(paths)}. Delete that before it leaves your hands."] * bool(paths)


def warnings(host: Host, is_cleaned: bool) -> list[str]:
    """Of what a wipe that is asked for will not take."""
    held = host.facts.get("held", ()) if host.settings.get("wipe") else ()
    if not is_cleaned:
        why = "There is no cluster on it to take away, so nothing is wiped."
        return [f"{why} {it}" for it in about_what_is_held(held)]
    backups = ", ".join(it for it in held if it.startswith(f"{BACKUPS}/"))
    return [f"cleanjoin_wipe leaves its backups, which have the cluster's keys and data: {backups}"] * bool(backups)
