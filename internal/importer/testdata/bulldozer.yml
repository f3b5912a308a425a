version: 1
merge:
  whitelist:
    labels: [ship it]
    comments: [Please merge]
  blacklist:
    labels: [frozen]
    pr_body_substrings: [NOMERGE]
  method: squash
  branch_method:
    release-1: merge
    release-2: merge
  options:
    squash:
      body: pull_request_body
  required_statuses: ["ci: unit"]
  delete_after_merge: true
