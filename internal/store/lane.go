package store

import (
	"context"
	"database/sql"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

// Lane is a kind of work. For each repository, a lane is worked by one worker at a time.
type Lane string

// The lanes.
const (
	LaneQueue   Lane = "queue"   // a repository's merge queues
	LanePicks   Lane = "picks"   // a repository's cherry-picks
	LanePublish Lane = "publish" // the folders that a repository publishes
	LaneApp     Lane = "app"     // the App's installations; its only repository is 0
)

// onDemand reports whether the lane takes part in the resync only while it has business.
func (l Lane) onDemand() bool { return l == LanePicks || l == LanePublish }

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

// laneRow is a lane's row, locked until the transaction ends.
type laneRow struct {
	laneKey
	// dirty says that it was woken after its last run began.
	dirty bool
	// job is the River job that starts its next run. It is 0 while the lane is leased, resting or
	// not served.
	job int64
	// due is when its job was inserted or, if it has none, when its timer is to wake it.
	due time.Time
	// resyncAt is when its next resync is due; the zero time is at once.
	resyncAt time.Time
	failures int
	epoch    int64
	// leasedUntil and now are by the database's clock, which all replicas share.
	leasedUntil, now time.Time
}

func (r *laneRow) leased() bool { return !r.leasedUntil.IsZero() }

// timerDue reports whether the lane rests, with a timer that is set for now or earlier.
func (r *laneRow) timerDue(now time.Time) bool {
	return r.job == 0 && !r.leased() && !r.due.IsZero() && !r.due.After(now)
}

// lock returns a lane's row, which it creates if need be.
func (t *tx) lock(key laneKey) (*laneRow, error) {
	rows, err := t.lockAll(key)
	return rows[key], err
}

// lockAll locks several lanes, in the order that all transactions share so that none deadlock.
func (t *tx) lockAll(keys ...laneKey) (map[laneKey]*laneRow, error) {
	repos := map[Lane][]queue.RepoID{}
	for _, key := range keys {
		repos[key.Lane] = append(repos[key.Lane], key.Repo)
	}
	rows := map[laneKey]*laneRow{}
	for _, lane := range slices.Sorted(maps.Keys(repos)) {
		slices.Sort(repos[lane])
		for some := range slices.Chunk(slices.Compact(repos[lane]), rowsPerStatement) {
			found, err := t.lockSome(lane, some)
			if err != nil {
				return nil, err
			}
			for _, row := range found {
				rows[row.laneKey] = row
			}
		}
	}
	return rows, nil
}

func (t *tx) lockSome(lane Lane, repos []queue.RepoID) ([]*laneRow, error) {
	args := make([]any, 0, len(repos)+1)
	for _, repo := range repos {
		args = append(args, repo)
	}
	args = append(args, lane)
	query := `SELECT lane, repo_id, dirty, job_id, due_at, resync_at, failures, epoch, leased_until, ` + t.store.clock + ` FROM lanes
		WHERE repo_id IN ` + placeholders(1, len(repos)) + ` AND lane = $` + strconv.Itoa(len(args)) + ` ORDER BY repo_id` + t.store.forUpdate
	found, err := collect(t.ctx, t, scanLane, query, args...)
	if err != nil || len(found) == len(repos) {
		return found, err
	}
	// New rows are locked out of order. That is rare, and write tries again after a deadlock.
	for _, repo := range repos {
		if err := t.exec(`INSERT INTO lanes (lane, repo_id) VALUES ($1, $2) ON CONFLICT DO NOTHING`, lane, repo); err != nil {
			return nil, err
		}
	}
	return collect(t.ctx, t, scanLane, query, args...)
}

func scanLane(rows *sql.Rows) (*laneRow, error) {
	r := &laneRow{}
	var due, resyncAt, leasedUntil, now int64
	err := rows.Scan(&r.Lane, &r.Repo, &r.dirty, &r.job, &due, &resyncAt, &r.failures, &r.epoch, &leasedUntil, &now)
	r.due, r.resyncAt, r.leasedUntil, r.now = timeOf(due), timeOf(resyncAt), timeOf(leasedUntil), timeOf(now)
	return r, err
}

func (t *tx) put(r *laneRow) error {
	return t.exec(`UPDATE lanes SET dirty = $3, job_id = $4, due_at = $5, resync_at = $6, failures = $7, epoch = $8, leased_until = $9
		WHERE lane = $1 AND repo_id = $2`,
		r.Lane, r.Repo, r.dirty, r.job, millis(r.due), millis(r.resyncAt), r.failures, r.epoch, millis(r.leasedUntil))
}

// update calls fn on a lane's row, in a transaction of its own.
func (s *Store) update(ctx context.Context, what string, key laneKey, fn func(*tx, *laneRow) error) error {
	return s.write(ctx, what, func(tx *tx) error {
		lane, err := tx.lock(key)
		if err != nil {
			return err
		}
		return fn(tx, lane)
	})
}

// Wake asks for a run of the lane that starts after this call.
func (s *Store) Wake(ctx context.Context, lane Lane, repo queue.RepoID) error {
	return s.update(ctx, "wake a lane", keyOf(lane, repo), (*tx).wake)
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
		if err := t.insertJob(lane); err != nil {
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
