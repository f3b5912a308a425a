package store

import (
	"context"
	"database/sql"
	"time"
)

// noteLife is how long the note of a process that has stopped is kept.
const noteLife = time.Hour

// Replica is what another process last said of itself.
type Replica struct {
	Note []byte
	// Live says that it is still running.
	Live bool
}

// Announce leaves a note for other processes, says for how long this one counts as running, and
// returns the others' notes.
func (s *Store) Announce(ctx context.Context, id string, note []byte, live time.Duration) (others []Replica, err error) {
	err = s.write(ctx, "meet the other replicas", func(tx *tx) error {
		if err := tx.exec(`DELETE FROM replicas WHERE live_until < `+s.clock+` - $1`, noteLife.Milliseconds()); err != nil {
			return err
		}
		if err := tx.exec(`INSERT INTO replicas (id, live_until, note) VALUES ($1, `+s.clock+` + $2, $3)
			ON CONFLICT (id) DO UPDATE SET live_until = excluded.live_until, note = excluded.note`, id, live.Milliseconds(), note); err != nil {
			return err
		}
		others, err = collect(tx.ctx, tx, func(rows *sql.Rows) (r Replica, err error) {
			err = rows.Scan(&r.Note, &r.Live)
			return r, err
		}, `SELECT note, live_until > `+s.clock+` FROM replicas WHERE id <> $1`, id)
		return err
	})
	return others, err
}
