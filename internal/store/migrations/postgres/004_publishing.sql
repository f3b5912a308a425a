-- +goose Up

-- How the folders that a repository publishes last stood.
CREATE TABLE publishing (
    repo_id BIGINT PRIMARY KEY,
    record  TEXT NOT NULL
);
