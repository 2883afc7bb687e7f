import copy

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._distributions.kubeadm import config
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host import written
from hypothesis import given
from hypothesis import strategies as st

HOST = config.Registration("n2", "10.0.0.2", "", "ours=1", "joining:NoSchedule")
V3, V4 = "kubeadm.k8s.io/v1beta3", "kubeadm.k8s.io/v1beta4"


def join_with(registration, version=V4, key=""):
    documents = [{"apiVersion": version, "kind": config.JOIN, "nodeRegistration": registration, "controlPlane": {}}]
    before = copy.deepcopy(documents)
    join = config.Documents(documents).for_join(HOST, "/run/discovery", key)
    assert documents == before
    return join


def test_a_worker_keeps_its_taints_and_is_no_control_plane():
    join = join_with({"taints": [{"key": "gpu", "value": "yes", "effect": "NoExecute"}]})
    assert {"name": "register-with-taints", "value": "gpu=yes:NoExecute,joining:NoSchedule"} in join[
        "nodeRegistration"
    ]["kubeletExtraArgs"]
    assert "controlPlane" not in join


def test_v1beta3_keeps_its_form_and_the_users_labels():
    join = join_with({"kubeletExtraArgs": {"node-labels": "rack=7"}}, V3, key="k")
    assert join["nodeRegistration"]["kubeletExtraArgs"] == {
        "node-labels": "rack=7,ours=1",
        "register-with-taints": "joining:NoSchedule",
    }
    assert join["controlPlane"] == {"certificateKey": "k", "localAPIEndpoint": {"advertiseAddress": "10.0.0.2"}}


@pytest.mark.parametrize("theirs", [[], [{"token": "theirs"}]])
def test_init_gets_a_token_of_ours_only_if_the_user_has_none(theirs):
    documents = config.Documents([{"apiVersion": V4, "kind": config.INIT, "bootstrapTokens": theirs}])
    [token] = documents.for_init(HOST, "ours", "")[0]["bootstrapTokens"]
    assert token["token"] == ("theirs" if theirs else "ours")


WORDS = st.text("abc=:./", min_size=1, max_size=6)


@given(st.lists(WORDS, max_size=2), st.lists(WORDS, max_size=3), st.lists(WORDS, max_size=2))
def test_taking_our_label_out_gives_the_flags_that_kubeadm_would_have_written(before, labels, after):
    def flags(labels):
        middle = [f"--node-labels={','.join(labels)}"] if labels else []
        words = [*(f"--x={word}" for word in before), *middle, *(f"--y={word}" for word in after)]
        return f'KUBELET_KUBEADM_ARGS="{" ".join(words)}"\n'

    assert written.without_item(flags([*labels, "ours=1"]), "node-labels", "ours=1") == flags(labels)
    assert written.without_item(flags(labels), "node-labels", "ours=1") == flags(labels)


def test_the_taints_of_a_kubelet_configuration():
    text = 'registerWithTaints:\n- effect: NoSchedule\n  key: a\n  value: "true"\n- effect: NoExecute\n  key: b\nz: 1\n'
    assert written.configured_taints(text) == [
        {"key": "a", "value": "true", "effect": "NoSchedule"},
        {"key": "b", "effect": "NoExecute"},
    ]
