package store

import (
	"context"
	"fmt"
	"time"
)

const (
	// eventRetention is longer than GitHub keeps a delivery that could be sent again.
	eventRetention = 8 * 24 * time.Hour
	// pruneBatch is small enough that other writers do not notice the wait.
	pruneBatch = 200
)

// Prune deletes the history and the settled records that are older than before, but never the
// record of an open pull request. Events, consumed or not, go after eight days.
func (s *Store) Prune(ctx context.Context, before time.Time) error {
	return s.prune(ctx, before, time.Now().Add(-eventRetention))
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
