package store

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// PickDelivery addresses a request to a repository's LanePicks.
func PickDelivery(repo queue.RepoID, request state.PickRequest) Delivery {
	payload, _ := json.Marshal(request) // strings and numbers always encode
	return Delivery{Lane: LanePicks, Repo: repo, Payload: payload}
}

// Picks returns a repository's records of picks that are not Settled, by number.
func (s *Store) Picks(ctx context.Context, repo queue.RepoID) ([]*state.Picks, error) {
	all, err := records[state.Picks](ctx, s.reader, `SELECT record FROM picks WHERE repo_id = $1 AND NOT settled ORDER BY number`, repo)
	if err != nil {
		return nil, fmt.Errorf("load the picks of repository %d: %w", repo, err)
	}
	return all, nil
}

// LoadPicks returns the repository and its [Store.Picks], and notes those so that Save can skip
// what has not changed.
func (l *Lease) LoadPicks(ctx context.Context) (queue.Repository, []*state.Picks, error) {
	repo, _, err := repository(ctx, l.store.reader, l.Repo)
	if err != nil {
		return queue.Repository{}, nil, fmt.Errorf("load repository %d: %w", l.Repo, err)
	}
	all, err := l.store.Picks(ctx, l.Repo)
	if err != nil {
		return queue.Repository{}, nil, err
	}
	return repo.Repository, all, l.note(Edits{Picks: all})
}

// PicksOf returns the record of a pull request's picks, settled or not, or nil if there is none.
func (l *Lease) PicksOf(ctx context.Context, source queue.Number) (*state.Picks, error) {
	picks, err := record[state.Picks](ctx, l.store.reader, `SELECT record FROM picks WHERE repo_id = $1 AND number = $2`, l.Repo, source)
	if err != nil {
		return nil, fmt.Errorf("load the picks of %s: %w", source, err)
	}
	if picks == nil {
		return nil, nil
	}
	return picks, l.note(Edits{Picks: []*state.Picks{picks}})
}

func (p *picksRow) key() recordKey { return recordKey{picks: p.Source.Number} }

func (p *picksRow) put(tx *tx, repo queue.RepoID, record string) error {
	return tx.exec(`INSERT INTO picks (repo_id, number, settled, saved_at, record) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (repo_id, number) DO UPDATE SET settled = excluded.settled, saved_at = excluded.saved_at, record = excluded.record`,
		repo, p.Source.Number, p.Settled, millis(time.Now()), record)
}
