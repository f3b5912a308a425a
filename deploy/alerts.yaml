# Prometheus alert rules. docs/monitoring.md says what each means and what to do.
#
# Every replica reports the same gauges, so the rules take their maximum, and sum the counters.
groups:
  - name: submit-queue
    rules:
      - alert: SubmitQueueDown
        expr: absent(submit_queue_store_up)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No submit-queue server is being scraped.

      - alert: SubmitQueueStoreUnreadable
        expr: submit_queue_store_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot read its database."

      - alert: SubmitQueueStalled
        expr: max by (repository, branch) (submit_queue_stalled) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Pull requests are ready for {{ $labels.branch }} of {{ $labels.repository }}, but the queue is not moving."

      - alert: SubmitQueueBranchBroken
        expr: max by (repository, branch) (submit_queue_broken) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.branch }} of {{ $labels.repository }} fails CI on its own."

      - alert: SubmitQueueLandingInterrupted
        expr: sum by (repository, branch) (increase(submit_queue_interrupted_landings_total[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "A batch stopped landing halfway on {{ $labels.branch }} of {{ $labels.repository }}."

      - alert: SubmitQueueReconcileFailing
        expr: max by (repository) (submit_queue_trouble_seconds) > 600
        labels: {severity: warning}
        annotations:
          summary: "Work on {{ $labels.repository }} has been failing for {{ $value | humanizeDuration }}."

      - alert: SubmitQueueSetUpFault
        expr: >-
          max by (repository, branch) (submit_queue_blocked) == 1
          or max by (repository, branch) (submit_queue_faulted_pull_requests) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A set-up fault keeps pull requests from merging into {{ $labels.branch }} of {{ $labels.repository }}."

      - alert: SubmitQueuePublishingBehind
        expr: >-
          max by (repository, destination) (submit_queue_publish_failing) == 1
          or max by (repository, destination) (submit_queue_publish_lag_seconds) > 300
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.repository }} is not being published to {{ $labels.destination }}."

      - alert: SubmitQueueRulesInvalid
        expr: max by (repository) (submit_queue_rules_invalid) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The rules file of {{ $labels.repository }} is invalid."

      - alert: SubmitQueueLongWait
        expr: >-
          max by (repository, branch) (submit_queue_oldest_wait_seconds) > 6 * 3600
          unless on (repository, branch) (submit_queue_frozen == 1 or submit_queue_broken == 1)
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "A pull request has been queued for {{ $labels.branch }} of {{ $labels.repository }} for {{ $value | humanizeDuration }}."

      - alert: SubmitQueueFlakyCI
        expr: >-
          sum by (repository) (increase(submit_queue_flakes_total[1d]))
          > 0.2 * sum by (repository) (increase(submit_queue_runs_total{outcome!="void"}[1d]))
          and sum by (repository) (increase(submit_queue_flakes_total[1d])) >= 5
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "More than a fifth of the runs in {{ $labels.repository }} flake."

      - alert: SubmitQueueDeliveriesFailing
        expr: >-
          sum(rate(submit_queue_deliveries_total{outcome=~"unauthorized|malformed|crowded_out|failed"}[15m]))
          > 0.2 * sum(rate(submit_queue_deliveries_total[15m]))
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: More than a fifth of the requests to the webhook are refused or cannot be stored.

      - alert: SubmitQueueGitHubBudgetLow
        expr: min by (installation, resource) (submit_queue_github_budget_remaining / submit_queue_github_budget_limit) < 0.15
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Installation {{ $labels.installation }} has {{ $value | humanizePercentage }} of its {{ $labels.resource }} budget left."

      - alert: SubmitQueueAnnouncementsFailing
        expr: sum(increase(submit_queue_announcements_total{outcome="failed"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: An announcement never reached the chat webhook.
