-- +goose Up

-- Times are milliseconds since 1970, and 0 is none. A record is a JSON document.

CREATE TABLE repositories (
    id     BIGINT PRIMARY KEY,
    served BOOLEAN NOT NULL,
    record TEXT NOT NULL,
    ledger TEXT NOT NULL DEFAULT '{}'
);

CREATE TABLE lanes (
    lane         TEXT NOT NULL,
    repo_id      BIGINT NOT NULL,
    dirty        BOOLEAN NOT NULL DEFAULT FALSE,
    job_id       BIGINT NOT NULL DEFAULT 0,
    due_at       BIGINT NOT NULL DEFAULT 0,
    resync_at    BIGINT NOT NULL DEFAULT 0,
    failures     INTEGER NOT NULL DEFAULT 0,
    epoch        BIGINT NOT NULL DEFAULT 0,
    leased_until BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (lane, repo_id)
);

-- A consumed event loses its payload and stays, so that a repeated delivery is recognised.
CREATE TABLE events (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    delivery    TEXT NOT NULL UNIQUE,
    lane        TEXT NOT NULL,
    repo_id     BIGINT NOT NULL,
    received_at BIGINT NOT NULL,
    consumed    BOOLEAN NOT NULL DEFAULT FALSE,
    payload     BLOB
);
CREATE INDEX events_unconsumed ON events (lane, repo_id, id) WHERE NOT consumed;
CREATE INDEX events_by_age ON events (received_at);

CREATE TABLE queues (
    repo_id BIGINT NOT NULL,
    branch  TEXT NOT NULL,
    record  TEXT NOT NULL,
    PRIMARY KEY (repo_id, branch)
);

CREATE TABLE pulls (
    repo_id  BIGINT NOT NULL,
    number   BIGINT NOT NULL,
    queue    TEXT NOT NULL,
    stage    TEXT NOT NULL,
    state    TEXT NOT NULL,
    settled  BOOLEAN NOT NULL,
    saved_at BIGINT NOT NULL,
    record   TEXT NOT NULL,
    PRIMARY KEY (repo_id, number)
);
CREATE INDEX pulls_unsettled ON pulls (repo_id, number) WHERE NOT settled;
CREATE INDEX pulls_by_age ON pulls (saved_at) WHERE settled;

CREATE TABLE candidates (
    repo_id    BIGINT NOT NULL,
    id         BIGINT NOT NULL,
    queue      TEXT NOT NULL,
    commit_sha TEXT NOT NULL,
    settled    BOOLEAN NOT NULL,
    saved_at   BIGINT NOT NULL,
    record     TEXT NOT NULL,
    PRIMARY KEY (repo_id, id)
);
CREATE INDEX candidates_unsettled ON candidates (repo_id, id) WHERE NOT settled;
CREATE INDEX candidates_by_age ON candidates (saved_at) WHERE settled;
CREATE INDEX candidates_by_commit ON candidates (repo_id, commit_sha);

-- The pull requests that each candidate tests, its ancestors' included.
CREATE TABLE candidate_pulls (
    repo_id      BIGINT NOT NULL,
    candidate_id BIGINT NOT NULL,
    pr           BIGINT NOT NULL,
    PRIMARY KEY (repo_id, candidate_id, pr),
    FOREIGN KEY (repo_id, candidate_id) REFERENCES candidates (repo_id, id) ON DELETE CASCADE
);
CREATE INDEX candidate_pulls_by_pr ON candidate_pulls (repo_id, pr, candidate_id);

-- The cherry-picks and the revert of one pull request.
CREATE TABLE picks (
    repo_id  BIGINT NOT NULL,
    number   BIGINT NOT NULL,
    settled  BOOLEAN NOT NULL,
    saved_at BIGINT NOT NULL,
    record   TEXT NOT NULL,
    PRIMARY KEY (repo_id, number)
);
CREATE INDEX picks_unsettled ON picks (repo_id, number) WHERE NOT settled;
CREATE INDEX picks_by_age ON picks (saved_at) WHERE settled;

CREATE TABLE moments (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    repo_id      BIGINT NOT NULL,
    at           BIGINT NOT NULL,
    kind         TEXT NOT NULL,
    queue        TEXT NOT NULL,
    pr           BIGINT NOT NULL,
    actor        TEXT NOT NULL,
    subject      TEXT NOT NULL,
    candidate_id BIGINT NOT NULL,
    commit_sha   TEXT NOT NULL,
    duration_ms  BIGINT NOT NULL
);
CREATE INDEX moments_by_queue ON moments (repo_id, queue, kind, at, duration_ms);
CREATE INDEX moments_in_order ON moments (repo_id, queue, id, kind);
CREATE INDEX moments_by_pr ON moments (repo_id, pr, at);
CREATE INDEX moments_by_age ON moments (at);

-- Only a browser's cookie opens its session.
CREATE TABLE sessions (
    id         TEXT PRIMARY KEY,
    expires_at BIGINT NOT NULL,
    sealed     BLOB NOT NULL
);

CREATE TABLE checkpoints (
    name TEXT PRIMARY KEY,
    at   BIGINT NOT NULL
);
