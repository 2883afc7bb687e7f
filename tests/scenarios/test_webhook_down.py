"""An admission webhook that fails closed, and whose server is gone."""

import json
import re

import pytest

from tests.scenarios.rig import bare, observe

pytestmark = pytest.mark.exhaustive


def test_a_join_names_the_webhook_for_secrets_and_no_part_of_the_token(lab, controller, first):
    bare.blank_hosts(lab, 11)
    controller.inventory("cp1", "w1")
    hook = {
        "name": "seal.lab.test",
        "clientConfig": {"service": {"namespace": "default", "name": "gone"}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["*"], "resources": ["secrets"]}],
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
    }
    item = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration"}
    observe.kubectl(
        first, "create", "-f-", input=json.dumps({**item, "metadata": {"name": "seal"}, "webhooks": [hook]})
    )
    before = observe.cluster_state(first)

    run = controller.play("join", "-lw1").expect(w1="reverted")

    assert 'failed calling webhook "seal.lab.test"' in run.report["w1"]["cause"]
    assert "Gave up" not in run.report["w1"]["cause"]
    assert not re.search(r"bootstrap-token-\w", run.output + json.dumps(run.report))
    assert observe.cluster_state(first) == before
