openapi: 3.1.0
info:
  title: Submit Queue
  version: "1"
  description: >-
    The queues, their pull requests and their history. Public repositories need no token. A private
    one answers 404, as an unknown one does, unless GitHub lets the token read it. Answers may gain
    fields, and the lists of states and kinds may grow.
  license: {name: Apache-2.0, identifier: Apache-2.0}
servers:
  - url: /api/v1
security:
  - {}
  - github: []

paths:
  /openapi.yaml:
    get:
      operationId: describe
      summary: This description.
      responses:
        "200": {description: OpenAPI., content: {application/yaml: {}}}
  /repos:
    get:
      operationId: listRepositories
      summary: The repositories that the caller may see, by name, with their queues.
      parameters:
        - $ref: "#/components/parameters/page"
        - $ref: "#/components/parameters/per_page"
      responses:
        "200": {description: A page of repositories., content: {application/json: {schema: {$ref: "#/components/schemas/Overview"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /repos/{owner}/{repo}/queue:
    parameters: &onBranch
      - $ref: "#/components/parameters/owner"
      - $ref: "#/components/parameters/repo"
      - $ref: "#/components/parameters/branch"
    get:
      operationId: getQueue
      summary: A branch's queue. A page cuts both `entries` and `not_ready`.
      parameters:
        - {name: q, in: query, description: "Words that each pull request in the two lists must match, by number, title or author.", schema: {type: string, maxLength: 256}}
        - {name: author, in: query, description: Keeps only this login's pull requests in the two lists., schema: {type: string}}
        - $ref: "#/components/parameters/page"
        - {name: per_page, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 1000}}
      responses:
        "200": {$ref: "#/components/responses/Queue"}
        default: {$ref: "#/components/responses/Problem"}
  /repos/{owner}/{repo}/history:
    parameters: *onBranch
    get:
      operationId: getHistory
      summary: What has happened on a branch, newest first.
      parameters:
        - name: kind
          in: query
          explode: false
          description: By default merged, ejected, readmitted, flake, frozen, unfrozen, freeze_replaced, dequeued, retried, broken, repaired, interrupted and overridden.
          schema: {type: array, items: {$ref: "#/components/schemas/EventKind"}}
        - {name: before, in: query, description: The previous page's `next_before`., schema: {type: integer, format: int64, minimum: 1}}
        - $ref: "#/components/parameters/per_page"
      responses:
        "200": {description: A page of events., content: {application/json: {schema: {$ref: "#/components/schemas/History"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /repos/{owner}/{repo}/insight:
    parameters: *onBranch
    get:
      operationId: getInsight
      summary: Waits, merges, CI minutes and flaky checks.
      parameters:
        - {name: days, in: query, schema: {type: integer, minimum: 1, maximum: 366, default: 30}}
      responses:
        "200": {description: The figures., content: {application/json: {schema: {$ref: "#/components/schemas/Insight"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /repos/{owner}/{repo}/picks:
    parameters:
      - $ref: "#/components/parameters/owner"
      - $ref: "#/components/parameters/repo"
    get:
      operationId: getPicks
      summary: The cherry-picks and reverts that have not landed, by branch. A page holds some originals, each with all its picks.
      parameters:
        - $ref: "#/components/parameters/page"
        - {name: per_page, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 1000}}
      responses:
        "200": {description: The picks., content: {application/json: {schema: {$ref: "#/components/schemas/Picks"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /repos/{owner}/{repo}/publishing:
    parameters:
      - $ref: "#/components/parameters/owner"
      - $ref: "#/components/parameters/repo"
    get:
      operationId: getPublishing
      summary: The repositories that its folders are published to, with the state and lag of each.
      responses:
        "200": {description: The destinations., content: {application/json: {schema: {$ref: "#/components/schemas/Publishing"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /repos/{owner}/{repo}/help:
    parameters: *onBranch
    get:
      operationId: getHelp
      summary: The rules in force on a branch, and the commands that they leave on.
      responses:
        "200": {description: The rules and commands., content: {application/json: {schema: {$ref: "#/components/schemas/Help"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /repos/{owner}/{repo}/events:
    parameters:
      - $ref: "#/components/parameters/owner"
      - $ref: "#/components/parameters/repo"
    get:
      operationId: watch
      summary: Server-sent events that say when to read again.
      description: A `change` comes at once and whenever the repository's records change, and an `alive` every two seconds in between. An `end` comes when access does.
      responses:
        "200": {description: The stream., content: {text/event-stream: {}}}
        default: {$ref: "#/components/responses/Problem"}
  /repos/{owner}/{repo}/freeze:
    parameters: *onBranch
    post:
      operationId: freeze
      summary: Stop landing on a branch, as `/freeze` does.
      security: [{github: []}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [reason]
              additionalProperties: false
              properties:
                reason: {type: string, maxLength: 500}
                duration: {type: string, examples: [90m, 2h, 3d], description: "With none, the freeze lasts until it is ended."}
      responses: &queueActed
        "200": {$ref: "#/components/responses/Queue"}
        "202": {$ref: "#/components/responses/Queue", description: "Stored, and not yet obeyed."}
        default: {$ref: "#/components/responses/Problem"}
  /repos/{owner}/{repo}/unfreeze:
    parameters: *onBranch
    post:
      operationId: unfreeze
      summary: End a freeze, as `/unfreeze` does.
      security: [{github: []}]
      responses: *queueActed
  /repos/{owner}/{repo}/pulls/{number}:
    parameters: &onPull
      - $ref: "#/components/parameters/owner"
      - $ref: "#/components/parameters/repo"
      - {name: number, in: path, required: true, schema: {type: integer}}
    get:
      operationId: getPull
      summary: Where a pull request stands, and how it got there.
      responses:
        "200": {$ref: "#/components/responses/Pull"}
        default: {$ref: "#/components/responses/Problem"}
  /repos/{owner}/{repo}/pulls/{number}/dequeue:
    parameters: *onPull
    post:
      operationId: dequeue
      summary: Take a pull request out of the queue, as `/dequeue` does.
      security: [{github: []}]
      responses: &pullActed
        "200": {$ref: "#/components/responses/Pull"}
        "202": {$ref: "#/components/responses/Pull", description: "Stored, and not yet obeyed."}
        default: {$ref: "#/components/responses/Problem"}
  /repos/{owner}/{repo}/pulls/{number}/retry:
    parameters: *onPull
    post:
      operationId: retry
      summary: Let an ejected head back in, as `/retry` does.
      security: [{github: []}]
      responses: *pullActed

components:
  securitySchemes:
    github: {type: http, scheme: bearer, description: A GitHub token. An action needs a person's.}

  parameters:
    owner: {name: owner, in: path, required: true, schema: {type: string}}
    repo: {name: repo, in: path, required: true, schema: {type: string}}
    branch: {name: branch, in: query, description: By default the repository's default branch., schema: {type: string}}
    page: {name: page, in: query, schema: {type: integer, minimum: 1, default: 1}}
    per_page: {name: per_page, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}

  responses:
    Queue: {description: The queue., content: {application/json: {schema: {$ref: "#/components/schemas/Queue"}}}}
    Pull: {description: The pull request., content: {application/json: {schema: {$ref: "#/components/schemas/Pull"}}}}
    Problem:
      description: >-
        400 for a bad parameter, 401 for a missing or rejected token, 403 for too few rights, 404 for
        what is unknown or hidden, 409 for an action that could have no effect or came too late, 429 when the token's
        rate limit on GitHub is spent, and 502 when GitHub does not answer.
      content: {application/json: {schema: {$ref: "#/components/schemas/Problem"}}}

  schemas:
    Problem:
      type: object
      required: [message]
      properties:
        message: {$ref: "#/components/schemas/Prose"}
    Prose: {type: string, description: "English whose only markup is `code`. Its wording may change."}
    Time: {type: string, format: date-time}
    Numbers: {type: array, items: {type: integer}}
    Reason:
      type: object
      required: [kind, brief, text]
      properties:
        kind: {type: string, examples: [missing_label, missing_review, missing_request, check_failed, ejected_failed, frozen, broken, trouble, rate_limit, invalid_rules, dry_run]}
        brief: {$ref: "#/components/schemas/Prose"}
        text: {$ref: "#/components/schemas/Prose"}
        url: {type: string, description: The run that it is about.}
        remedies: {type: array, items: {$ref: "#/components/schemas/Remedy"}, description: Any one is enough. Absent where there is nothing to do but wait.}
    Remedy:
      type: object
      required: [who, action, text]
      properties:
        who: {type: string, enum: [anyone, author, author_or_writer, writer, reviewer, owner, code_owner, people, maintainer, admin, organization_owner, destination_admin, ci_user, operator]}
        people: {type: array, items: {type: string}, description: "Those meant, where particular people are."}
        action: {type: string, enum: [comment, label, unlabel, push, edit, close, review, dismiss, rerun, rules, settings]}
        command: {type: string, description: What to comment.}
        labels: {type: array, items: {type: string}, description: What to add or take off.}
        then: {type: string, description: A command to comment afterwards.}
        text: {$ref: "#/components/schemas/Prose", description: It is part of the reason's text too.}
    Reasons: {type: array, items: {$ref: "#/components/schemas/Reason"}}
    Repository:
      type: object
      required: [owner, name, default_branch, private, url]
      properties:
        owner: {type: string}
        name: {type: string}
        default_branch: {type: string}
        private: {type: boolean}
        url: {type: string}
    Summary:
      type: object
      required: [branch, state, depth, testing_count, not_ready_count, approved_not_ready_count, merged_last_day, merged_by_hour, median_wait_seconds]
      properties:
        branch: {type: string}
        state:
          type: string
          enum: [idle, moving, delayed, paused, stalled, blocked, frozen, broken, troubled]
          description: >-
            Delayed: a run is overdue, the tip is untested, or runs wait for GitHub's rate limits. Paused: a dry run.
            Stalled: ready work has gone without progress for too long. Blocked: a fault of the set-up keeps approved
            pull requests from merging. Troubled: GitHub or git is out of reach. The queue's banners give the cause.
        depth: {type: integer, description: "Queued pull requests, those being tested and those that wait in line for a conflicting one included."}
        testing_count: {type: integer}
        not_ready_count: {type: integer}
        approved_not_ready_count: {type: integer, description: "Those of them that are approved, and kept out by something else, such as a conflict, a hold or an ejection."}
        merged_last_day: {type: integer}
        merged_by_hour: {$ref: "#/components/schemas/Numbers", description: "The last 24 hours, oldest first."}
        median_wait_seconds: {type: integer, description: Over the last 24 hours.}
    Listing:
      allOf: [{$ref: "#/components/schemas/Repository"}]
      required: [queues]
      properties:
        queues: {type: array, items: {$ref: "#/components/schemas/Summary"}}
    Overview:
      type: object
      required: [banners, repositories]
      properties:
        banners: {$ref: "#/components/schemas/Reasons"}
        repositories: {type: array, items: {$ref: "#/components/schemas/Listing"}}
        next_page: {type: integer}
    Queue:
      allOf: [{$ref: "#/components/schemas/Summary"}]
      required: [repository, now, slots, banners, candidates, entries, not_ready, recently_merged]
      properties:
        repository: {$ref: "#/components/schemas/Repository"}
        now: {$ref: "#/components/schemas/Time"}
        tip: {type: string}
        slots: {type: integer}
        freeze: {$ref: "#/components/schemas/Freeze"}
        banners: {$ref: "#/components/schemas/Reasons"}
        candidates: {type: array, items: {$ref: "#/components/schemas/Run"}, description: "Those in flight, parents first."}
        entries: {type: array, items: {$ref: "#/components/schemas/Entry"}, description: "The queued pull requests, in order."}
        not_ready: {type: array, items: {$ref: "#/components/schemas/Entry"}, description: "The other open ones, nearest to ready first."}
        next_page: {type: integer}
        recently_merged: {$ref: "#/components/schemas/Events"}
    Freeze:
      type: object
      required: [source]
      properties:
        source: {type: string, enum: [command, window, issue]}
        by: {type: string}
        reason: {type: string}
        until: {$ref: "#/components/schemas/Time"}
        issue: {type: integer}
    Entry:
      type: object
      required: [number, title, author, url, head, state, headline, reasons]
      properties:
        number: {type: integer}
        title: {type: string}
        author: {type: string}
        url: {type: string}
        head: {type: string}
        state: {type: string, enum: [waiting, queued, testing, ejected, merged, closed]}
        headline: {$ref: "#/components/schemas/Prose", description: The title of its Submit Queue check.}
        reasons: {$ref: "#/components/schemas/Reasons"}
        position: {type: integer, description: "From 1, while it is queued."}
        priority: {type: string, enum: [low, normal, high, critical]}
        queued_at: {$ref: "#/components/schemas/Time"}
        estimated_merge_at: {$ref: "#/components/schemas/Time", description: "Absent while it waits for something other than runs, and in a dry run."}
        estimate_is_guess: {type: boolean, description: "No candidate has passed yet, or a run is overdue."}
        overdue: {type: boolean, description: Every run that could land it is overdue.}
        due: {$ref: "#/components/schemas/Prose", description: The estimate in a few words.}
    Pull:
      allOf: [{$ref: "#/components/schemas/Entry"}]
      required: [repository, now, branch, base, depth, lead, notes, banners, timeline, runs]
      properties:
        repository: {$ref: "#/components/schemas/Repository"}
        now: {$ref: "#/components/schemas/Time"}
        branch: {type: string}
        depth: {type: integer}
        base: {type: string, description: It differs from `branch` while it is stacked on another pull request.}
        lead: {$ref: "#/components/schemas/Prose"}
        notes: {$ref: "#/components/schemas/Reasons"}
        banners: {$ref: "#/components/schemas/Reasons"}
        timeline: {$ref: "#/components/schemas/Events", description: "The last 200, newest first."}
        runs: {type: array, items: {$ref: "#/components/schemas/Run"}, description: "The last 200, newest first."}
        evidence: {type: array, items: {$ref: "#/components/schemas/Evidence"}}
        cleared_by: {type: array, items: {$ref: "#/components/schemas/Run"}, description: "The green runs, without it, of the others that the evidence held."}
        receipt: {$ref: "#/components/schemas/Receipt"}
    Run:
      type: object
      required: [id, purpose, state, commit, batch, pulls, checks, started_at, elapsed_seconds, standing]
      properties:
        id: {type: integer, format: int64}
        purpose: {type: string, enum: [batch, probe, try]}
        state: {type: string, enum: [running, passed, failed, landed, void, partial]}
        parent: {type: integer, format: int64, description: The candidate in flight that it is stacked on.}
        outdated: {type: boolean, description: "The branch has moved from under it, so its result is only evidence."}
        commit: {type: string}
        batch: {type: array, items: {$ref: "#/components/schemas/Member"}, description: Its own pull requests.}
        pulls: {$ref: "#/components/schemas/Numbers", description: "All that it tests, its ancestors' included."}
        checks: {$ref: "#/components/schemas/Checks"}
        started_at: {$ref: "#/components/schemas/Time"}
        elapsed_seconds: {type: integer}
        usual_seconds: {type: integer, description: How long a green run is expected to take.}
        usual_is_guess: {type: boolean, description: No candidate has passed yet.}
        overdue: {type: boolean}
        standing: {$ref: "#/components/schemas/Prose"}
        flaked: {type: boolean}
        fault: {$ref: "#/components/schemas/Reason"}
    Member:
      type: object
      required: [number]
      properties:
        number: {type: integer}
        title: {type: string}
    Check:
      type: object
      required: [name, state]
      properties:
        name: {type: string}
        state: {type: string, enum: [pending, success, neutral, skipped, failure, cancelled]}
        timed_out: {type: boolean}
        url: {type: string}
    Checks: {type: array, items: {$ref: "#/components/schemas/Check"}}
    Evidence:
      type: object
      required: [candidate, commit, pulls, suspects, check]
      properties:
        candidate: {type: integer, format: int64}
        commit: {type: string}
        pulls: {$ref: "#/components/schemas/Numbers", description: All that the run held.}
        suspects: {$ref: "#/components/schemas/Numbers", description: Those of them that could have caused the failure.}
        check: {$ref: "#/components/schemas/Check", description: Still pending if it timed out.}
    Receipt:
      type: object
      required: [head, approvals, candidate, tested, checks, before, after, method, landing, at]
      properties:
        head: {type: string}
        approvals: {type: array, items: {$ref: "#/components/schemas/Approval"}}
        candidate: {type: integer, format: int64}
        overrides: {type: array, items: {$ref: "#/components/schemas/Override"}, description: The checks that an admin excused on the head.}
        tested: {type: string}
        checks: {$ref: "#/components/schemas/Checks"}
        spared: {type: array, items: {$ref: "#/components/schemas/Spared"}, description: The checks that did not run on the tested commit.}
        before: {type: string}
        after: {type: string}
        method: {type: string, enum: [merge, squash, rebase]}
        landing: {type: string, enum: [fast-forward, api]}
        interrupted: {$ref: "#/components/schemas/Prose"}
        at: {$ref: "#/components/schemas/Time"}
    Override:
      type: object
      required: [check, by]
      properties:
        check: {type: string}
        by: {type: string}
    Spared:
      type: object
      required: [name, standing, why]
      properties:
        name: {type: string}
        standing: {type: string, enum: [proved, unneeded]}
        commit: {type: string, description: Where the run that proved it ran.}
        candidate: {type: integer, format: int64, description: Absent for a pull request's own run.}
        url: {type: string}
        why: {$ref: "#/components/schemas/Prose"}
    Approval:
      type: object
      required: [label, by]
      properties:
        label: {type: string}
        by: {type: string}
    EventKind:
      type: string
      enum: [merged, ejected, readmitted, flake, frozen, unfrozen, freeze_replaced, dequeued, retried, broken, repaired, interrupted, overridden, approved, lapsed, command, queued, left, run, saved]
    Event:
      type: object
      required: [at, kind, text]
      properties:
        at: {$ref: "#/components/schemas/Time"}
        kind: {$ref: "#/components/schemas/EventKind"}
        text: {$ref: "#/components/schemas/Prose"}
        number: {type: integer}
        title: {type: string}
        actor: {type: string}
        candidate: {type: integer, format: int64}
        commit: {type: string}
        duration_seconds: {type: integer, description: "A pull request's wait, or a run's CI time."}
    Events: {type: array, items: {$ref: "#/components/schemas/Event"}}
    History:
      type: object
      required: [repository, branch, events]
      properties:
        repository: {$ref: "#/components/schemas/Repository"}
        branch: {type: string}
        events: {$ref: "#/components/schemas/Events"}
        next_before: {type: integer, format: int64}
    Insight:
      type: object
      required: [repository, branch, days, total, steps, flakes, saved_runs, saved_checks]
      properties:
        repository: {$ref: "#/components/schemas/Repository"}
        branch: {type: string}
        days: {type: integer}
        total: {$ref: "#/components/schemas/Figures"}
        steps: {type: array, items: {$ref: "#/components/schemas/Figures"}, description: "Each day in UTC, or each hour when `days` is 1. The first and the last are only partly within the period."}
        flakes: {type: array, items: {$ref: "#/components/schemas/Flake"}, description: The 20 that cost the most.}
        saved_runs: {type: integer, description: Landings that had no run of their own.}
        saved_checks: {type: integer, description: "Checks that landings did not run, since they were proved or not needed."}
    Figures:
      type: object
      required: [start, merged, ejected, runs, median_wait_seconds, p95_wait_seconds, ci_minutes, ci_minutes_per_pr]
      properties:
        start: {$ref: "#/components/schemas/Time"}
        merged: {type: integer}
        ejected: {type: integer}
        runs: {type: integer}
        median_wait_seconds: {type: integer}
        p95_wait_seconds: {type: integer}
        ci_minutes: {type: number}
        ci_minutes_per_pr: {type: number}
    Flake:
      type: object
      required: [check, count, percent_of_runs, cost_seconds, last_at]
      properties:
        check: {type: string}
        count: {type: integer}
        percent_of_runs: {type: number}
        cost_seconds: {type: integer}
        last_at: {$ref: "#/components/schemas/Time"}
    Picks:
      type: object
      required: [repository, branches]
      properties:
        repository: {$ref: "#/components/schemas/Repository"}
        branches: {type: array, items: {$ref: "#/components/schemas/BranchPicks"}}
        next_page: {type: integer}
    BranchPicks:
      type: object
      required: [branch, picks]
      properties:
        branch: {type: string}
        picks: {type: array, items: {$ref: "#/components/schemas/Pick"}}
    Pick:
      type: object
      description: Its number, title and URL are those of the original pull request.
      required: [number, title, url, revert, state, text, asked_by, asked_at]
      properties:
        number: {type: integer}
        title: {type: string}
        url: {type: string}
        revert: {type: boolean}
        state: {type: string, enum: [asked, waiting, open, cancelling, conflict, failed, no_branch, closed]}
        text: {$ref: "#/components/schemas/Prose"}
        pick_number: {type: integer, description: "Its own pull request, once it has one."}
        asked_by: {type: string}
        asked_at: {$ref: "#/components/schemas/Time"}
    Publishing:
      type: object
      required: [repository, destinations]
      properties:
        repository: {$ref: "#/components/schemas/Repository"}
        destinations: {type: array, items: {$ref: "#/components/schemas/Destination"}}
    Destination:
      type: object
      required: [path, to, url, state, lag_seconds, branches, reasons]
      properties:
        path: {type: string}
        to: {type: string}
        url: {type: string}
        state: {type: string, enum: [current, behind, retrying, stopped], description: "A stop waits for a person, and may concern only one branch or tag."}
        lag_seconds: {type: number, description: "For how long the source has had something that may not be published, or 0."}
        behind_since: {$ref: "#/components/schemas/Time"}
        published_at: {$ref: "#/components/schemas/Time"}
        branches:
          type: array
          items:
            type: object
            description: A commit of the source's branch, and the published commit that stands for it.
            required: [branch, source, published]
            properties:
              branch: {type: string}
              source: {type: string}
              published: {type: string}
        reasons: {type: array, items: {$ref: "#/components/schemas/Reason"}}
    Help:
      type: object
      required: [repository, branch, required_labels, required_checks, keeps_approval, rules, commands]
      properties:
        repository: {$ref: "#/components/schemas/Repository"}
        branch: {type: string}
        required_labels: {type: array, items: {type: string}}
        required_checks: {type: array, items: {type: string}}
        keeps_approval: {type: boolean, description: An approval outlives an update that changes nothing.}
        by_reviews:
          type: object
          description: Present where reviews admit. A pull request needs its reviews, and a request by /queue, one of the labels or auto-merge.
          required: [needed, labels, auto_merge]
          properties:
            needed: {type: integer}
            labels: {type: array, items: {type: string}}
            auto_merge: {type: boolean}
        rules: {type: string, description: A rules file that spells out every default.}
        commands: {type: array, items: {$ref: "#/components/schemas/Command"}}
    Command:
      type: object
      required: [usage, who, effect]
      properties:
        usage: {type: array, items: {type: string}}
        who: {type: string}
        effect: {$ref: "#/components/schemas/Prose"}
