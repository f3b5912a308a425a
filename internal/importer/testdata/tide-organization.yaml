tide:
  queries:
    - orgs: [acme]
      excludedRepos: [acme/api, acme/attic, acme/bumps]
      labels: [lgtm, approved]
      missingLabels: [do-not-merge/hold]
    - repos: [acme/api]
      excludedBranches: [release-1]
      labels: [lgtm, approved, "cla: yes"]
      missingLabels: [do-not-merge/hold, needs-kind]
    - repos: [acme/api]
      includedBranches: [release-1]
      labels: [lgtm, approved, "cla: yes"]
      missingLabels: [do-not-merge/hold, needs-kind]
      milestone: "1.9"
    - repos: [acme/bumps]
      author: bump-robot
      labels: [skip-review]
  merge_method:
    acme: squash
    acme/docs: merge
    acme/site: merge
  context_options:
    required-contexts: [ci]
