shared:
  ready: &ready
    - -draft
    - -label~=^(frozen|blocked/.*)$
    - check-success=lint
defaults:
  actions:
    queue:
      name: default
merge_queue:
  max_parallel_checks: 2
queue_rules:
  - name: default
    conditions:
      - check-success~=^build \(
    batch_size: 5
    checks_timeout: 90 min
    merge_method: squash
    commit_message_template: |
      {{ title }} (#{{ number }})

      {{ body }}
pull_request_rules:
  - name: bots
    conditions:
      - and: *ready
      - or: ["author=dependabot[bot]", "author = renovate[bot]"]
      - base=main
    actions:
      queue:
  - name: people
    conditions:
      - and: *ready
      - base=main
      - or: [label=automerge, label=ship it]
      - "#approved-reviews-by>=2"
    actions:
      queue:
      delete_head_branch:
  - name: releases
    conditions:
      - and: *ready
      - base~=^release/
      - "#approved-reviews-by>2"
      - -files~=^api/
    actions:
      queue:
        method: merge
  - name: thanks
    conditions: [merged]
    actions:
      comment:
        message: Thank you
