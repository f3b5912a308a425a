package store

import (
	"context"
	"fmt"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// Publishing returns how a repository's publications last stood. It is blank if there have been none.
func (s *Store) Publishing(ctx context.Context, repo queue.RepoID) (*state.Publishing, error) {
	found, err := record[state.Publishing](ctx, s.reader, `SELECT record FROM publishing WHERE repo_id = $1`, repo)
	if err != nil {
		return nil, fmt.Errorf("load the publications of repository %d: %w", repo, err)
	}
	if found == nil {
		found = &state.Publishing{}
	}
	return found, nil
}

// LoadPublishing returns [Store.Publishing], and notes it so that Save can skip it while it is unchanged.
func (l *Lease) LoadPublishing(ctx context.Context) (*state.Publishing, error) {
	found, err := l.store.Publishing(ctx, l.Repo)
	if err != nil {
		return nil, err
	}
	return found, l.note(Edits{Publishing: found})
}

type publishingRow state.Publishing

func (*publishingRow) key() recordKey { return recordKey{publishing: true} }

func (*publishingRow) put(tx *tx, repo queue.RepoID, record string) error {
	return tx.exec(`INSERT INTO publishing (repo_id, record) VALUES ($1, $2)
		ON CONFLICT (repo_id) DO UPDATE SET record = excluded.record`, repo, record)
}
