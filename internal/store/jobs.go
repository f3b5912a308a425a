package store

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/rivertype"
)

// concurrentRuns is how many repositories one replica works at once, in each lane.
const concurrentRuns = 64

type jobDriver = riverdriver.Driver[*sql.Tx]

// runJob asks for one run of a lane, as soon as a replica has room for it.
type runJob struct{ laneKey }

// Kind implements river.JobArgs.
func (runJob) Kind() string { return "run" }

// newJobClient returns a client that inserts jobs and works none.
func newJobClient(driver jobDriver) (*river.Client[*sql.Tx], error) {
	return river.NewClient(driver, &river.Config{
		Logger: slog.New(slog.DiscardHandler),
		// River announces one insert in each cooldown. Any other may have to wait for its next poll.
		FetchCooldown: river.FetchCooldownMin,
		// A run that fails sets its lane's timer itself.
		MaxAttempts: 1,
	})
}

// insertJob gives the lane a new job. An earlier one finds that it is no longer the lane's.
func (t *tx) insertJob(lane *laneRow) error {
	inserted, err := t.store.jobs.InsertTx(t.ctx, t.Tx, runJob{lane.laneKey}, &river.InsertOpts{Queue: string(lane.Lane)})
	if err != nil {
		return err
	}
	lane.job, lane.due = inserted.Job.ID, time.Now()
	return nil
}

// jobWaits reports whether River has yet to fetch the lane's job.
func (t *tx) jobWaits(lane *laneRow) (bool, error) {
	job, err := t.store.jobs.JobGetTx(t.ctx, t.Tx, lane.job)
	if errors.Is(err, rivertype.ErrNotFound) {
		return false, nil
	}
	return err == nil && job.State == rivertype.JobStateAvailable, err
}

// workJobs calls run for each job of the lanes until ctx ends. The channel that it returns is
// closed when the last call has returned.
func (s *Store) workJobs(ctx context.Context, lanes []Lane, run func(key laneKey, job int64)) (<-chan struct{}, error) {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(_ context.Context, job *river.Job[runJob]) error {
		run(job.Args.laneKey, job.ID)
		return nil
	}))
	queues := map[string]river.QueueConfig{}
	for _, lane := range lanes {
		queues[string(lane)] = river.QueueConfig{MaxWorkers: concurrentRuns}
	}
	client, err := river.NewClient(s.driver, &river.Config{
		Workers:                     workers,
		Queues:                      queues,
		Logger:                      slog.New(riverLog{s.log.Handler(), ctx.Done()}),
		FetchCooldown:               river.FetchCooldownMin,
		JobTimeout:                  runTimeout + time.Minute,
		CompletedJobRetentionPeriod: time.Second,
		DiscardedJobRetentionPeriod: time.Hour,
	})
	if err != nil {
		return nil, err
	}
	if err := client.Start(ctx); err != nil {
		return nil, err
	}
	return client.Stopped(), nil
}

// riverLog passes on River's warnings and errors, except the cancelled queries of a shutdown.
type riverLog struct {
	slog.Handler
	shutdown <-chan struct{}
}

func (l riverLog) Enabled(ctx context.Context, level slog.Level) bool {
	select {
	case <-l.shutdown:
		return false
	default:
		return level >= slog.LevelWarn && l.Handler.Enabled(ctx, level)
	}
}
