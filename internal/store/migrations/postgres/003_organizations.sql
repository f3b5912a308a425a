-- +goose Up

-- The rules that an installation's repositories share. The version counts the writes.
CREATE TABLE organizations (
    installation BIGINT PRIMARY KEY,
    version      BIGINT NOT NULL,
    record       TEXT NOT NULL
);

-- As in the ledger, so that a list of repositories need not read that.
ALTER TABLE repositories ADD COLUMN excluded BOOLEAN NOT NULL DEFAULT FALSE;
