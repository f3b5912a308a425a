log_level: info
tide:
  sync_period: 1m
  queries:
    - author: bump-robot
      repos: [acme/widgets]
      labels: [skip-review]
    - orgs: [acme]
      excludedRepos: [acme/attic]
      excludedBranches: [release-2]
      labels: [lgtm, approved, "cla: yes"]
      missingLabels: &blocking [do-not-merge/hold, needs-rebase, needs-kind]
    - repos: [acme/widgets]
      includedBranches: [release-2]
      labels: [lgtm, approved, "cla: yes", backport-ok]
      missingLabels: *blocking
      milestone: "2.10"
    - repos: [other/thing]
      labels: [lgtm]
  merge_method:
    acme: squash
    acme/widgets@release-2: rebase
    other/thing: merge
  batch_size_limit:
    "*": 20
    acme: -1
  blocker_label: stop-the-line
  squash_label: tide/merge-method-squash
  context_options:
    required-contexts: [unit]
    orgs:
      acme:
        repos:
          widgets:
            branches:
              release-2:
                required-contexts: [upgrade]
