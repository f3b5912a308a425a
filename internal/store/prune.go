package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

const (
	// eventRetention is longer than GitHub keeps a delivery that could be sent again.
	eventRetention = 8 * 24 * time.Hour
	// pruneBatch is small enough that other writers do not notice the wait.
	pruneBatch = 200
)

// Prune deletes the history and the settled records that are older than before, and all of a
// repository that has not been served since then. Otherwise the record of an open pull request
// stays. Events, consumed or not, go after eight days.
func (s *Store) Prune(ctx context.Context, before time.Time) error {
	if err := s.prune(ctx, before, time.Now().Add(-eventRetention)); err != nil {
		return err
	}
	unserved, err := repositories(ctx, s.reader, `WHERE NOT served`)
	for _, r := range unserved {
		err = errors.Join(err, s.forget(ctx, r.ID, before))
	}
	return errors.Join(err, s.forgetOrganizations(ctx))
}

// forget deletes what is left of a repository, if it ceased to be served before that time. Its
// lanes stay, since their epochs must never repeat.
func (s *Store) forget(ctx context.Context, id queue.RepoID, before time.Time) error {
	return s.write(ctx, fmt.Sprint("forget repository ", id), func(tx *tx) error {
		if _, err := tx.lock(laneKey{LaneQueue, id}); err != nil { // PutRepository takes it too
			return err
		}
		gone, err := exists(ctx, tx, `SELECT 1 FROM repositories, checkpoints WHERE id = $1 AND NOT served AND name = $2 AND at < $3`,
			id, leftCheckpoint(id), millis(before))
		if err != nil || !gone {
			return err
		}
		for _, table := range []string{"moments", "candidates", "picks", "publishing", "pulls", "queues"} {
			if err := tx.exec(`DELETE FROM `+table+` WHERE repo_id = $1`, id); err != nil {
				return err
			}
		}
		if err := tx.exec(`DELETE FROM checkpoints WHERE name = $1`, leftCheckpoint(id)); err != nil {
			return err
		}
		return tx.exec(`DELETE FROM repositories WHERE id = $1`, id)
	})
}

func (s *Store) prune(ctx context.Context, recordsBefore, eventsBefore time.Time) error {
	for _, old := range []struct {
		table, key, condition string
		before                time.Time
	}{
		{"events", "id", "received_at < $1", eventsBefore},
		{"moments", "id", "at < $1", recordsBefore},
		{"candidates", "repo_id, id", "settled AND saved_at < $1", recordsBefore},
		{"picks", "repo_id, number", "settled AND saved_at < $1", recordsBefore},
		{"pulls", "repo_id, number", "settled AND saved_at < $1 AND state <> 'open'", recordsBefore},
	} {
		// The condition stands twice, since a row may be saved again while the deletion waits for it.
		statement := fmt.Sprintf(`DELETE FROM %[1]s WHERE (%[2]s) IN (SELECT %[2]s FROM %[1]s WHERE %[3]s LIMIT %[4]d) AND %[3]s`,
			old.table, old.key, old.condition, pruneBatch)
		for deleted := int64(pruneBatch); deleted == pruneBatch; {
			err := s.write(ctx, "prune "+old.table, func(tx *tx) error {
				result, err := tx.ExecContext(tx.ctx, statement, millis(old.before))
				if err == nil {
					deleted, err = result.RowsAffected()
				}
				return err
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}
