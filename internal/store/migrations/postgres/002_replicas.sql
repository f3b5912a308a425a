-- +goose Up

-- Each process that has run in the last hour, with what it wants the others to know.
CREATE TABLE replicas (
    id         TEXT PRIMARY KEY,
    live_until BIGINT NOT NULL,
    note       BYTEA NOT NULL
);
