# Every key, each away from its default.
branches: [main, "release-*", "team/**"]
admission:
  by: reviews
  reviews: 2
  labels: [automerge]
  keep_approval: false
  automatic:
    - authors: ["dependabot[bot]"]
      paths: [go.mod, "**/go.sum"]
      reviews: 0
    - authors: "renovate[bot]"
labels:
  required: [lgtm, approved, "cla: yes"]
  blocking:
    - do-not-merge/*
    - größe/xxl
  sticky: "cla: yes"
owners:
  enabled: false
  need_write: false
allow_self_approval: true
checks:
  queue: [build, "test (ubuntu, 1.26)"]
  pull_request: lint
  timeout: 1h30m
  start_timeout: 1s
  reuse: true
  reuse_for: 12h
  inputs:
    build: ["src/**", go.mod]
  inert: docs/**
slots: 8
max_batch: 10
merge:
  method: squash
  landing: api
  cherry_pick_url: https://queue.example.com/help/cherry-picks
  delete_branch: true
  message:
    subject: "{title} (#{number})"
    body: |
      {description}

      Approved-by: {approvers}
      {trailers}
milestone:
  required: true
  titles: [1.10, "v2.*"]
commands:
  disabled: [assign, cc]
  bots: ["renovate[bot]"]
  review_is_lgtm: true
freeze:
  windows:
    - from: Fri 16:00
      to: Mon 08:00
      timezone: Europe/Berlin
      reason: Nobody is on call
  blocker_labels: [outage]
cherry_picks:
  require_approval: true
release_notes: true
notify:
  webhook: Payments
  ejections: true
publish:
  - path: ./staging/client/
    to: acme/client
    branches: [main, "release-*"]
    trailer: Kubernetes-commit
    tags: {"v1.*": "v0.*"}
    allow_public: true
overrides:
  - branches: release-*
    slots: 1
    checks:
      pull_request: []
  - branches: [release-1.0]
    slots: 2
    merge:
      cherry_pick_url: ""
