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
		case lane.Lane.onDemand() && lane.due.IsZero() && !lane.leased() && !lane.dirty:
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
	now := time.Now()
	overdue := now.Add(-2 * s.timing.sweep)
	expired := `leased_until BETWEEN 1 AND ` + s.clock
	keys, err := s.lanesWhere(ctx, expired+` OR job_id = 0 AND leased_until = 0 AND due_at BETWEEN 1 AND $1`, millis(now))
	if err != nil {
		return err
	}
	// In a backlog every job is overdue, but one that was lost soon becomes the oldest.
	oldest, err := s.lanesWhere(ctx, `job_id <> 0 AND due_at < $1 ORDER BY due_at LIMIT 20`, millis(overdue))
	if err != nil {
		return err
	}
	return s.mend(ctx, append(keys, oldest...), func(tx *tx, lane *laneRow) error {
		switch {
		case lane.leased() && !lane.leasedUntil.After(lane.now):
			s.log.Warn("taking over a lane whose lease expired", "lane", lane.Lane, "repo_id", lane.Repo)
			return tx.takeOver(lane)
		case lane.timerDue(now):
			return tx.rouse(lane)
		case lane.job != 0 && lane.due.Before(overdue):
			if waits, err := tx.jobWaits(lane); waits || err != nil {
				return err
			}
			// Its job was fetched and never claimed it.
			return tx.rouse(lane)
		default:
			return nil
		}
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
		if err := s.update(ctx, "resume a lane", key, fn); err != nil {
			return err
		}
	}
	return nil
}
