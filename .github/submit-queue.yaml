checks:
  pull_request: [check]
  queue: [check, full]
