package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// PutRepository records where a repository is and whether it is served. It leaves the Ledger
// alone. A served repository that is new or has changed gets a resync.
func (s *Store) PutRepository(ctx context.Context, r queue.Repository, served bool) error {
	// Every resync of the App puts every repository, and nearly all are as they were.
	old, found, err := s.Repository(ctx, r.ID)
	if err != nil || found && old.Repository == r && old.Served == served {
		return err
	}
	encoded, err := json.Marshal(state.Repository{Repository: r, FormerNames: formerNames(old, r)})
	if err != nil {
		return err
	}
	queues, picks, publish := laneKey{LaneQueue, r.ID}, laneKey{LanePicks, r.ID}, laneKey{LanePublish, r.ID}
	return s.write(ctx, "store repository "+r.FullName(), func(tx *tx) error {
		lanes, err := tx.lockAll(queues, picks, publish)
		if err != nil {
			return err
		}
		err = tx.exec(`INSERT INTO repositories (id, served, record) VALUES ($1, $2, $3)
			ON CONFLICT (id) DO UPDATE SET served = excluded.served, record = excluded.record`, r.ID, served, string(encoded))
		if err != nil {
			return err
		}
		if !served {
			return tx.exec(setCheckpoint, leftCheckpoint(r.ID), millis(time.Now()))
		}
		for _, lane := range []*laneRow{lanes[picks], lanes[publish]} {
			if lane.dirty {
				if err := tx.resync(lane); err != nil {
					return err
				}
			}
		}
		return tx.resync(lanes[queues])
	})
}

// formerNames gives the last few names that a repository has had before its present one.
func formerNames(old state.Repository, now queue.Repository) []string {
	const kept = 10
	if old.Name == "" || old.FullName() == now.FullName() {
		return old.FormerNames
	}
	names := slices.Concat([]string{old.FullName()}, old.FormerNames)
	return names[:min(len(names), kept)]
}

// leftCheckpoint names the time at which a repository last ceased to be served.
func leftCheckpoint(id queue.RepoID) string { return fmt.Sprint("left ", id) }

// Repositories returns every repository, served or not, by id.
func (s *Store) Repositories(ctx context.Context) ([]state.Repository, error) {
	return repositories(ctx, s.reader, `ORDER BY id`)
}

// Repository returns one repository, and whether there is a record of it.
func (s *Store) Repository(ctx context.Context, id queue.RepoID) (state.Repository, bool, error) {
	return repository(ctx, s.reader, id)
}

func repository(ctx context.Context, q querier, id queue.RepoID) (state.Repository, bool, error) {
	found, err := repositories(ctx, q, `WHERE id = $1`, id)
	if len(found) == 0 {
		return state.Repository{}, false, err
	}
	return found[0], true, nil
}

func repositories(ctx context.Context, q querier, clause string, args ...any) ([]state.Repository, error) {
	found, err := collect(ctx, q, func(rows *sql.Rows) (r state.Repository, err error) {
		err = rows.Scan(&r.Served, document{&r}, document{&r.Ledger})
		return r, err
	}, `SELECT served, record, ledger FROM repositories `+clause, args...)
	if err != nil {
		return nil, fmt.Errorf("read repositories: %w", err)
	}
	return found, nil
}

// served reports whether a lane is to be worked.
func (t *tx) served(key laneKey) (bool, error) {
	if key == appLane {
		return true, nil
	}
	return exists(t.ctx, t, `SELECT 1 FROM repositories WHERE id = $1 AND served`, key.Repo)
}
