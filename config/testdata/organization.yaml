repositories: ["*", "!legacy"]
checks:
  queue: [ci]
slots: 8
overrides:
  - branches: ["release-*"]
    slots: 2
  - repositories: ["docs-*", "!docs-big"]
    slots: 1
  - repositories: [web]
    branches: ["release-*"]
    slots: 3
