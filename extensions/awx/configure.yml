---
# Creates the project, the job templates, the workflows and the schedules. docs/awx.md says how to run it.
- name: Set up cleanjoin.k8s in AWX
  hosts: localhost
  connection: local
  gather_facts: false
  vars_files: [surveys.yml]
  vars:
    # Also give scm_url, image, inventory and credentials.
    organization: Default
    prefix: cleanjoin
    audit_rule: DTSTART:20260101T000000Z RRULE:FREQ=HOURLY;INTERVAL=1
    backup_rule: ""  # such as DTSTART:20260101T030000Z RRULE:FREQ=DAILY;INTERVAL=1
    questions:
      preflight: ["{{ which_hosts }}"]
      cluster: ["{{ which_hosts }}", "{{ step_timeout }}", "{{ on_failure }}"]
      join: ["{{ which_hosts }}", "{{ step_timeout }}", "{{ on_failure }}"]
      recover: ["{{ which_hosts }}", "{{ in_use }}"]
      audit: ["{{ which_hosts }}"]
      backup: ["{{ which_hosts }}"]
      restore: ["{{ which_hosts }}", "{{ backup }}", "{{ confirm_restore }}", "{{ step_timeout }}"]
      maintain: ["{{ named_hosts }}", "{{ step_timeout }}"]
      renew_certificates: ["{{ which_hosts }}", "{{ step_timeout }}"]
      reconfigure: ["{{ which_hosts }}", "{{ batch_size }}", "{{ step_timeout }}"]
      upgrade: ["{{ which_hosts }}", "{{ kubernetes_version }}", "{{ batch_size }}", "{{ step_timeout }}"]
      cleanup: ["{{ named_hosts }}"]
      remove: ["{{ named_hosts }}", "{{ step_timeout }}", "{{ wipe }}"]
      replace: ["{{ named_hosts }}", "{{ step_timeout }}"]
      teardown: ["{{ which_hosts }}", "{{ confirm_teardown }}", "{{ wipe }}"]
    workflows:
      - name: grow
        description: Preflight, then join, and recover if that fails or is cancelled
        questions: ["{{ which_hosts }}", "{{ step_timeout }}"]
        nodes:
          - {name: preflight, then: [join]}
          - {name: join, otherwise: [recover]}
          - {name: recover}
      - name: upgrade with approval
        description: Plan, wait for approval, back up, upgrade, and recover if that fails or is cancelled
        questions: "{{ questions.upgrade }}"
        nodes:
          - {name: plan, template: upgrade, job_type: check, then: [approval]}
          - name: approval
            approval: {name: "{{ prefix }}: upgrade as planned?", description: The job before this has the plan, timeout: 86400}
            then: [backup]
          - {name: backup, then: [upgrade]}
          - {name: upgrade, otherwise: [recover]}
          - {name: recover}
  tasks:
    - name: Require the answers, before anything is made
      ansible.builtin.assert:
        that: [scm_url is defined, image is defined, inventory is defined, credentials is defined]
        quiet: true

    - name: Register the execution environment
      awx.awx.execution_environment:
        name: "{{ prefix }}"
        organization: "{{ organization }}"
        image: "{{ image }}"

    - name: Create the project, and wait for its sync
      awx.awx.project:
        name: "{{ prefix }}"
        organization: "{{ organization }}"
        scm_type: git
        scm_url: "{{ scm_url }}"
        credential: "{{ scm_credential | default(omit) }}"
        default_environment: "{{ prefix }}"

    - name: Create the job templates
      awx.awx.job_template:
        name: "{{ prefix }} {{ item.key }}"
        organization: "{{ organization }}"
        project: "{{ prefix }}"
        playbook: playbooks/{{ item.key }}.yml
        inventory: "{{ inventory }}"
        credentials: "{{ credentials }}"
        job_type: run
        ask_job_type_on_launch: true
        job_slice_count: 1  # A slice sees only some of the control planes.
        survey_enabled: true
        survey_spec: {name: "", description: "", spec: "{{ item.value }}"}
      loop: "{{ questions | dict2items }}"
      loop_control:
        label: "{{ item.key }}"

    - name: Create the workflows
      awx.awx.workflow_job_template:
        name: "{{ prefix }} {{ item.name }}"
        organization: "{{ organization }}"
        description: "{{ item.description }}"
        survey_enabled: true
        survey_spec: {name: "", description: "", spec: "{{ item.questions }}"}
      loop: "{{ workflows }}"
      loop_control:
        label: "{{ item.name }}"

    - name: Give them their nodes
      awx.awx.workflow_job_template_node:
        workflow_job_template: "{{ prefix }} {{ item.0.name }}"
        organization: "{{ organization }}"
        lookup_organization: "{{ organization }}"
        identifier: "{{ item.1.name }}"
        unified_job_template: "{{ omit if item.1.approval is defined else prefix ~ ' ' ~ item.1.template | default(item.1.name) }}"
        approval_node: "{{ item.1.approval | default(omit) }}"
        job_type: "{{ item.1.job_type | default(omit) }}"
      loop: "{{ workflows | subelements('nodes') }}"
      loop_control:
        label: "{{ item.0.name }}: {{ item.1.name }}"

    # Apart, since the module would give an approval's links to its template, which has none.
    - name: Link the nodes
      awx.awx.workflow_job_template_node:
        workflow_job_template: "{{ prefix }} {{ item.0.name }}"
        organization: "{{ organization }}"
        identifier: "{{ item.1.name }}"
        success_nodes: "{{ item.1.then | default([]) }}"
        failure_nodes: "{{ item.1.otherwise | default([]) }}"
      loop: "{{ workflows | subelements('nodes') }}"
      loop_control:
        label: "{{ item.0.name }}: {{ item.1.name }}"

    - name: Schedule the audit
      awx.awx.schedule:
        name: "{{ prefix }} audit"
        organization: "{{ organization }}"
        unified_job_template: "{{ prefix }} audit"
        rrule: "{{ audit_rule }}"

    - name: Schedule the backup, if that is asked for
      awx.awx.schedule:
        name: "{{ prefix }} backup"
        organization: "{{ organization }}"
        unified_job_template: "{{ prefix }} backup"
        rrule: "{{ backup_rule }}"
      when: backup_rule != ''
