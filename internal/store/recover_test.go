//go:build unix

package store

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/riverqueue/river"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store/storetest"
	"github.com/submit-queue/submit-queue/queue"
)

var hasty = timing{lease: 2 * time.Second, sweep: 100 * time.Millisecond, grace: time.Minute}

const replicaVariable = "SUBMIT_QUEUE_TEST_REPLICA"

// TestMain lets the test binary stand in for a replica that can be killed.
func TestMain(m *testing.M) {
	if storage := os.Getenv(replicaVariable); storage != "" {
		fmt.Println(beReplica(storage))
		return
	}
	m.Run()
}

// beReplica receives a delivery, takes the lease and says so. When its input ends it tries to land.
func beReplica(settings string) error {
	ctx := context.Background()
	var storage config.Storage
	if err := json.Unmarshal([]byte(settings), &storage); err != nil {
		return err
	}
	s, err := Open(ctx, storage, slog.Default())
	if err != nil {
		return err
	}
	s.timing = hasty
	if !s.shared {
		s.timing.lease = time.Hour
	}
	_, err = s.Receive(ctx, Delivery{ID: "answered", Lane: LaneQueue, Repo: widgets})
	if err := errors.Join(err, s.PutRepository(ctx, repo(widgets), true)); err != nil {
		return err
	}
	return s.Work(ctx, rarely, map[Lane]Worker{LaneQueue: func(ctx context.Context, l *Lease) (time.Time, error) {
		landing, cancel := l.Detach(ctx)
		defer cancel()
		fmt.Println("holding")
		_, _ = io.Copy(io.Discard, os.Stdin)
		held := l.Err()
		<-landing.Done()
		saved := l.Save(context.Background(), Edits{Ledger: &state.Ledger{LastCandidate: 666}})
		fmt.Println(errors.Is(held, ErrLeaseLost), errors.Is(saved, ErrLeaseLost))
		os.Exit(0)
		return time.Time{}, nil
	}})
}

type replica struct {
	*exec.Cmd
	input io.Closer
	lines chan string
}

// startReplica returns once another process holds the lease on widgets.
func startReplica(t *testing.T, storage config.Storage) replica {
	settings, err := json.Marshal(storage)
	ok(t, err)
	r := replica{Cmd: exec.CommandContext(t.Context(), os.Args[0]), lines: make(chan string, 2)}
	r.Env = append(os.Environ(), replicaVariable+"="+string(settings))
	r.input, err = r.StdinPipe()
	ok(t, err)
	output, err := r.StdoutPipe()
	ok(t, err)
	ok(t, r.Start())
	t.Cleanup(func() { _ = r.Wait() })
	go func() {
		for lines := bufio.NewScanner(output); lines.Scan(); {
			r.lines <- lines.Text()
		}
	}()
	want(t, "holding")(next(t, r.lines), nil)
	return r
}

func TestWorkResumesAfterAKill(t *testing.T) {
	onBoth(t, func(t *testing.T, storage config.Storage) {
		killed := startReplica(t, storage)
		ok(t, killed.Process.Kill())
		_ = killed.Wait()

		s := open(t, storage)
		s.timing = hasty
		r := next(t, s.puppet(LaneQueue, rarely))
		if events, err := r.Events(t.Context()); err != nil || len(events) != 1 || !r.Resync {
			t.Errorf("got %v, %v and Resync %v; want the answered delivery and a resync", events, err, r.Resync)
		}
	})
}

func TestAHungReplicaIsReplacedAndDoesNoHarm(t *testing.T) {
	t.Parallel()
	storage := storetest.Postgres(t)
	hung := startReplica(t, storage)
	s := open(t, storage)
	s.timing = hasty
	runs := s.puppet(LaneQueue, rarely)
	ok(t, hung.Process.Signal(syscall.SIGSTOP))
	successor := next(t, runs)

	ok(t, hung.Process.Signal(syscall.SIGCONT))
	ok(t, hung.input.Close())
	want(t, "true true")(next(t, hung.lines), nil)
	live, err := successor.Load(t.Context())
	want(t, state.Ledger{})(live.Repository.Ledger, err)
}

func TestNoCallStartsOnceTheLeaseHasRunOut(t *testing.T) {
	l := newLease(&Store{database: &database{}, timing: defaultTiming}, &laneRow{}, time.Now())
	run, end := l.Detach(t.Context())
	defer end()
	ok(t, run.Err())

	// As after a freeze, the time has passed and no timer has fired yet.
	l.renewed.Store(new(time.Now().Add(-defaultTiming.lease)))
	call, cancel := context.WithTimeout(run, time.Minute)
	defer cancel()
	if cause := context.Cause(call); !errors.Is(cause, ErrLeaseLost) {
		t.Errorf("a call began with %v, want %v", cause, ErrLeaseLost)
	}
}

func TestWorkWaitsOutAnOutageAtItsStart(t *testing.T) {
	onBoth(t, func(t *testing.T, storage config.Storage) {
		s := open(t, storage)
		s.timing = hasty
		s.serve(widgets)
		rename := func(from, to string) {
			ok(t, s.write(t.Context(), "rename", func(tx *tx) error { return tx.exec(`ALTER TABLE ` + from + ` RENAME TO ` + to) }))
		}
		rename("lanes", "away")
		runs := s.puppet(LaneQueue, rarely)
		eventually(t, "it has failed", func() bool { return strings.Contains(s.logs(), "cannot start working") })
		rename("away", "lanes")
		next(t, runs).done()
	})
}

func TestALongRunKeepsItsLease(t *testing.T) {
	onBoth(t, func(t *testing.T, storage config.Storage) {
		s := open(t, storage)
		s.timing = hasty
		l := s.lease()
		outlived := millis(time.Now().Add(2 * hasty.lease))
		eventually(t, "the first term has passed", func() bool { return s.count(`lanes WHERE leased_until > $1`, outlived) == 1 })
		ok(t, errors.Join(l.Err(), l.Save(t.Context(), Edits{Ledger: &state.Ledger{LastCandidate: 1}})))
	})
}

func TestAJobThatWasFetchedAndLostIsReplaced(t *testing.T) {
	onBoth(t, func(t *testing.T, storage config.Storage) {
		s := open(t, storage)
		s.timing = hasty
		s.serve(widgets)
		runs := s.puppet(LaneQueue, rarely)
		next(t, runs).done()
		s.rests(LaneQueue, widgets)
		ok(t, s.write(t.Context(), "lose a job", func(tx *tx) error {
			lane, err := tx.lock(laneKey{LaneQueue, widgets})
			if err != nil {
				return err
			}
			return errors.Join(tx.wake(lane), tx.exec(`UPDATE river_job SET state = 'running' WHERE state = 'available'`))
		}))
		next(t, runs).done()
	})
}

func TestATimerOutlivesTheReplicaThatSetIt(t *testing.T) {
	onBoth(t, func(t *testing.T, storage config.Storage) {
		s := open(t, storage)
		s.timing = hasty
		s.serve(widgets)
		runs := s.puppet(LaneQueue, rarely)
		next(t, runs).done()
		s.rests(LaneQueue, widgets)
		timer := timeOf(millis(time.Now().Add(3 * hasty.sweep)))
		ok(t, s.update(t.Context(), "set a timer with no alarm", laneKey{LaneQueue, widgets}, func(tx *tx, lane *laneRow) error {
			lane.due = timer
			return tx.put(lane)
		}))
		if r := next(t, runs); r.began.Before(timer) {
			t.Errorf("the timer fired %s early", timer.Sub(r.began))
		}
	})
}

// The first release kept each timer as a job with a time in the future, and left due_at set after a run.
func TestLanesOfTheFirstReleaseGoOn(t *testing.T) {
	onBoth(t, func(t *testing.T, storage config.Storage) {
		s := open(t, storage)
		s.timing = hasty
		later := time.Now().Add(time.Hour)
		left := map[queue.RepoID]struct {
			job  string
			lane laneRow
		}{
			1: {"available", laneRow{due: later}},
			2: {"available", laneRow{due: timeOf(1), dirty: true}},
			3: {"running", laneRow{due: timeOf(1), dirty: true}},
			4: {"running", laneRow{due: timeOf(1), leasedUntil: time.Now().Add(hasty.sweep)}},
		}
		for id, was := range left {
			s.serve(id)
			ok(t, s.update(t.Context(), "write as the first release did", laneKey{LaneQueue, id}, func(tx *tx, lane *laneRow) error {
				was.lane.laneKey = lane.laneKey
				job, err := s.jobs.InsertTx(tx.ctx, tx.Tx, runJob{lane.laneKey}, &river.InsertOpts{Queue: "queue", ScheduledAt: was.lane.due.UTC()})
				if err != nil {
					return err
				}
				if !was.lane.leased() {
					was.lane.job = job.Job.ID
				}
				return errors.Join(tx.put(&was.lane), tx.exec(`UPDATE river_job SET state = '`+was.job+`' WHERE id = $1`, job.Job.ID))
			}))
		}
		runs := s.puppet(LaneQueue, rarely)
		for len(left) > 0 {
			r := next(t, runs)
			delete(left, r.Repo)
			r.done()
		}
	})
}
