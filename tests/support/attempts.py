from ansible_collections.cleanjoin.k8s.plugins.module_utils._rules.attempt import Attempt


def an_attempt(kind="control_plane", id="20300101T000000Z-aaaaaaaa", node_name="n2"):
    return Attempt(id, kind, "cp2", node_name, "n2", "machine", "cluster", "abc123", 120, 600)
