package store

import (
	"context"
	"database/sql"
	"time"
)

// resume asks for a resync of every lane that is in use, since deliveries may have been missed
// while no server ran.
func (s *Store) resume(ctx context.Context) error {
	keys, err := s.lanesWhere(ctx, `repo_id IN (SELECT id FROM repositories WHERE served)`)
	if err != nil {
		return err
	}
	return s.mend(ctx, append(keys, appLane), func(tx *tx, lane *laneRow) error {
		switch {
		case lane.leased() && !s.shared:
			// We hold the folder's lock, so its holder is dead.
			return tx.takeOver(lane)
		case lane.Lane == LanePicks && lane.job == 0 && !lane.leased() && !lane.dirty:
			lane.resyncAt = time.Time{}
			return tx.put(lane)
		default:
			return tx.resync(lane)
		}
	})
}

// sweep finds the lanes that a dead replica or an outage of the database left behind. River
// rescues a job only after the longest time that a run may take.
func (s *Store) sweep(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, s.timing.lease)
	defer cancel()
	overdue := time.Now().Add(-2 * s.timing.sweep)
	keys, err := s.lanesWhere(ctx, `leased_until BETWEEN 1 AND `+s.clock+` OR job_id <> 0 AND due_at < $1`, millis(overdue))
	if err != nil {
		return err
	}
	return s.mend(ctx, keys, func(tx *tx, lane *laneRow) error {
		if lane.leased() && !lane.leasedUntil.After(lane.now) {
			s.log.Warn("taking over a lane whose lease expired", "lane", lane.Lane, "repo_id", lane.Repo)
			return tx.takeOver(lane)
		}
		if lane.job == 0 || !lane.due.Before(overdue) {
			return nil
		}
		if waiting, err := tx.waiting(lane); waiting || err != nil {
			return err
		}
		// Its job was fetched and never claimed it.
		return tx.rouse(lane)
	})
}

func (s *Store) lanesWhere(ctx context.Context, condition string, args ...any) ([]laneKey, error) {
	return collect(ctx, s.reader, func(rows *sql.Rows) (key laneKey, err error) {
		err = rows.Scan(&key.Lane, &key.Repo)
		return key, err
	}, `SELECT lane, repo_id FROM lanes WHERE `+condition, args...)
}

// mend calls fn on each lane, in a transaction of its own.
func (s *Store) mend(ctx context.Context, keys []laneKey, fn func(*tx, *laneRow) error) error {
	for _, key := range keys {
		err := s.write(ctx, "resume a lane", func(tx *tx) error {
			lane, err := tx.lock(key)
			if err != nil {
				return err
			}
			return fn(tx, lane)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
