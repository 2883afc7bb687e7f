from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  attempt:
    description: The attempt, as the plan made it.
    type: dict
    required: true
  step:
    description: The name of the step.
    type: str
    required: true
  given:
    description: The step's own arguments.
    type: dict
    default: {}
  announced:
    description: Set by the action plugin, once it has said what the step waits for.
    type: bool
    default: false
  secrets:
    description: The attempt's credentials and the user's kubeadm documents, as JSON.
    type: str
"""
