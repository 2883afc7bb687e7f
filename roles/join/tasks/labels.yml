---
# For all the hosts that are in the cluster already, and have cleanjoin_node_labels or cleanjoin_node_taints.
- name: Bring the Nodes to their labels and taints
  cleanjoin.k8s._set_labels:
  delegate_to: "{{ item | string }}"
  loop: "{{ __cleanjoin_plan.working }}"
  loop_control:
    index_var: __cleanjoin_asked
  # Within a loop, the registered variable is the result for the item before.
  when: __cleanjoin_asked == 0 or __cleanjoin_set_labels.try_the_next | default(false)
  run_once: true
  register: __cleanjoin_set_labels

- name: Note what has changed
  cleanjoin.k8s._note_labels:
  register: __cleanjoin_noted

- name: Fail with the first error, if there was one
  cleanjoin.k8s._fail_with_outcome:
