---
# An empty cleanjoin_hosts is refused, so it is required.
named_hosts: &named_hosts
  variable: cleanjoin_hosts
  question_name: Hosts
  question_description: Names or patterns, split by commas, spaces or new lines
  type: textarea
  required: true

which_hosts:
  <<: *named_hosts
  default: all

step_timeout:
  variable: cleanjoin_step_timeout
  question_name: Step timeout
  question_description: Seconds that a step may go without progress. Empty leaves it to the inventory, or 120
  type: integer
  required: false
  min: 1
  max: 86400

kubernetes_version:
  variable: cleanjoin_kubernetes_version
  question_name: Version
  question_description: Such as 1.34.3. It is a later patch, or of the next minor release
  type: text
  required: true

batch_size:
  variable: cleanjoin_batch_size
  question_name: Workers at once
  question_description: Empty leaves it to the inventory, or 1
  type: integer
  required: false
  min: 1
  max: 1000

on_failure:
  variable: cleanjoin_on_failure
  question_name: On failure
  question_description: keep leaves a failed attempt in place until recover
  type: multiplechoice
  choices: [revert, keep]
  required: false

in_use:
  variable: cleanjoin_in_use
  question_name: If an attempt is in use
  question_description: refuse leaves it as it is, commit completes it, and revert undoes it with all that runs on it
  type: multiplechoice
  choices: [refuse, commit, revert]
  required: false

backup:
  variable: cleanjoin_backup
  question_name: Backup
  question_description: Its path, or the name of one that a control plane has kept
  type: text
  required: true

confirm_restore:
  variable: cleanjoin_confirm_restore
  question_name: Its file name once more
  question_description: All that was written since that backup is lost. A job of the type Check needs no answer
  type: text
  required: false

confirm_teardown:
  variable: cleanjoin_confirm_teardown
  question_name: The cluster's endpoint
  question_description: As HOST:PORT. The whole cluster is taken apart. A job of the type Check needs no answer, and names it
  type: text
  required: false

wipe:
  variable: cleanjoin_wipe
  question_name: Wipe
  question_description: true deletes the keys and data for good. Otherwise they are moved aside on each host
  type: multiplechoice
  choices: ["false", "true"]
  required: false
