package store

import "context"

// Idle reports whether no lane is being worked or has been woken. Timers may still be set.
func (s *Store) Idle(ctx context.Context) (bool, error) {
	busy, err := exists(ctx, s.reader, `
		SELECT 1 FROM lanes
		WHERE leased_until > 0 OR dirty AND job_id <> 0`)
	return !busy, err
}
