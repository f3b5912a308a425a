package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

// Lane is a kind of work. For each repository, a lane is worked by one worker at a time.
type Lane string

// The lanes.
const (
	LaneQueue Lane = "queue" // a repository's merge queues
	LanePicks Lane = "picks" // a repository's cherry-picks
	LaneApp   Lane = "app"   // the App's installations; its only repository is 0
)

// laneKey names one repository's lane.
type laneKey struct {
	Lane Lane         `json:"lane"`
	Repo queue.RepoID `json:"repo"`
}

var appLane = laneKey{Lane: LaneApp}

func keyOf(lane Lane, repo queue.RepoID) laneKey {
	if lane == LaneApp {
		return appLane
	}
	return laneKey{lane, repo}
}

func (k laneKey) compare(other laneKey) int {
	return cmp.Or(cmp.Compare(k.Lane, other.Lane), cmp.Compare(k.Repo, other.Repo))
}

// laneRow is a lane's row, locked until the transaction ends.
type laneRow struct {
	laneKey
	// dirty says that it was woken after its last run began.
	dirty bool
	// job is the River job that starts its next run, at due. It is 0 while the lane is leased,
	// idle or not served.
	job int64
	due time.Time
	// resyncAt is when its next resync is due; the zero time is at once.
	resyncAt time.Time
	failures int
	epoch    int64
	// leasedUntil and now are by the database's clock, which all replicas share.
	leasedUntil, now time.Time
}

func (r *laneRow) leased() bool { return !r.leasedUntil.IsZero() }

// lock returns a lane's row, which it creates if need be.
func (t *tx) lock(key laneKey) (*laneRow, error) {
	row := &laneRow{laneKey: key}
	var due, resyncAt, leasedUntil, now int64
	read := func() error {
		return t.QueryRowContext(t.ctx, `SELECT dirty, job_id, due_at, resync_at, failures, epoch, leased_until, `+t.store.clock+`
			FROM lanes WHERE lane = $1 AND repo_id = $2`+t.store.forUpdate, key.Lane, key.Repo).
			Scan(&row.dirty, &row.job, &due, &resyncAt, &row.failures, &row.epoch, &leasedUntil, &now)
	}
	err := read()
	if errors.Is(err, sql.ErrNoRows) {
		if err = t.exec(`INSERT INTO lanes (lane, repo_id) VALUES ($1, $2) ON CONFLICT DO NOTHING`, key.Lane, key.Repo); err == nil {
			err = read()
		}
	}
	if err != nil {
		return nil, err
	}
	row.due, row.resyncAt, row.leasedUntil, row.now = timeOf(due), timeOf(resyncAt), timeOf(leasedUntil), timeOf(now)
	return row, nil
}

// lockAll locks several lanes, in the order that all transactions share so that none deadlock.
func (t *tx) lockAll(keys ...laneKey) (map[laneKey]*laneRow, error) {
	rows := map[laneKey]*laneRow{}
	for _, key := range slices.Compact(slices.SortedFunc(slices.Values(keys), laneKey.compare)) {
		row, err := t.lock(key)
		if err != nil {
			return nil, err
		}
		rows[key] = row
	}
	return rows, nil
}

func (t *tx) put(r *laneRow) error {
	return t.exec(`UPDATE lanes SET dirty = $3, job_id = $4, due_at = $5, resync_at = $6, failures = $7, epoch = $8, leased_until = $9
		WHERE lane = $1 AND repo_id = $2`,
		r.Lane, r.Repo, r.dirty, r.job, millis(r.due), millis(r.resyncAt), r.failures, r.epoch, millis(r.leasedUntil))
}

// Wake asks for a run of the lane that starts after this call.
func (s *Store) Wake(ctx context.Context, lane Lane, repo queue.RepoID) error {
	return s.write(ctx, "wake a lane", func(tx *tx) error {
		row, err := tx.lock(keyOf(lane, repo))
		if err != nil {
			return err
		}
		return tx.wake(row)
	})
}

func (t *tx) wake(lane *laneRow) error {
	if lane.dirty {
		return nil
	}
	return t.rouse(lane)
}

// rouse wakes a lane even if it is dirty already, which it may be without a job that will run.
func (t *tx) rouse(lane *laneRow) error {
	lane.dirty = true
	if !lane.leased() {
		if err := t.schedule(lane, time.Now()); err != nil {
			return err
		}
	}
	return t.put(lane)
}

// resync asks for a run with a resync.
func (t *tx) resync(lane *laneRow) error {
	lane.resyncAt = time.Time{}
	return t.rouse(lane)
}

// takeOver ends the lease of a holder that is gone, and asks for a run with a resync.
func (t *tx) takeOver(lane *laneRow) error {
	lane.epoch++
	lane.leasedUntil = time.Time{}
	return t.resync(lane)
}
