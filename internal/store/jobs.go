package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/rivertype"
)

const (
	// concurrentRuns is how many repositories one replica works at once, in each lane.
	concurrentRuns = 64
	// ringDelay allows for a job's time being rounded, so that it is due when River looks.
	ringDelay = 2 * time.Millisecond
	// insertTopic is where River listens for new jobs.
	insertTopic = "river_insert"
)

type jobDriver = riverdriver.Driver[*sql.Tx]

// insertNotice tells River that a lane, which is one of its queues, has a job due.
func insertNotice(lane Lane) string { return fmt.Sprintf(`{"queue": %q}`, lane) }

// runJob asks for one run of a lane.
type runJob struct{ laneKey }

// Kind implements river.JobArgs.
func (runJob) Kind() string { return "run" }

// jobs is our use of River. The database holds every job and its time; the alarms only spare a
// job the wait for River's next poll, so losing them costs a second.
type jobs struct {
	db     *database
	log    *slog.Logger
	client *river.Client[*sql.Tx]

	mu     sync.Mutex
	alarms map[laneKey]*time.Timer // nil once stopped
}

func newJobs(db *database, log *slog.Logger) (*jobs, error) {
	// River looks for scheduled jobs only every five seconds. One that is available with a time
	// in the future is fetched as soon as that time has come.
	skipScheduler := river.HookInsertBeginFunc(func(_ context.Context, job *rivertype.JobInsertParams) error {
		job.State = rivertype.JobStateAvailable
		return nil
	})
	client, err := river.NewClient(db.driver, &river.Config{
		Hooks:  []rivertype.Hook{skipScheduler},
		Logger: slog.New(slog.DiscardHandler),
		// A run that fails schedules its lane's next job itself.
		MaxAttempts: 1,
	})
	return &jobs{db: db, log: log, client: client, alarms: map[laneKey]*time.Timer{}}, err
}

// schedule replaces the lane's job with one that is due at the given time.
func (t *tx) schedule(lane *laneRow, at time.Time) error {
	client := t.store.jobs.client
	if lane.job != 0 {
		// A job that has been fetched cannot be deleted. It finds that it is no longer the lane's.
		_, err := client.JobDeleteTx(t.ctx, t.Tx, lane.job)
		if err != nil && !errors.Is(err, rivertype.ErrJobRunning) && !errors.Is(err, rivertype.ErrNotFound) {
			return err
		}
	}
	options := river.InsertOpts{Queue: string(lane.Lane)}
	if now := time.Now(); at.After(now) {
		options.ScheduledAt = at.UTC()
	} else {
		at = now
	}
	inserted, err := client.InsertTx(t.ctx, t.Tx, runJob{lane.laneKey}, &options)
	if err != nil {
		return err
	}
	lane.job, lane.due = inserted.Job.ID, at
	t.due[lane.laneKey] = at
	return nil
}

// waiting reports whether River has yet to fetch the lane's job.
func (t *tx) waiting(lane *laneRow) (bool, error) {
	job, err := t.store.jobs.client.JobGetTx(t.ctx, t.Tx, lane.job)
	if errors.Is(err, rivertype.ErrNotFound) {
		return false, nil
	}
	return err == nil && job.State == rivertype.JobStateAvailable, err
}

// announce sets the alarms for the jobs of a transaction that has committed.
func (j *jobs) announce(due map[laneKey]time.Time) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.alarms == nil {
		return
	}
	for key, at := range due {
		wait := time.Until(at) + ringDelay
		if alarm, ok := j.alarms[key]; ok {
			alarm.Reset(wait)
			continue
		}
		j.alarms[key] = time.AfterFunc(wait, func() {
			ctx, cancel := context.WithTimeout(context.Background(), time.Second)
			defer cancel()
			_ = j.db.ring(ctx, key.Lane) // the poll makes up for it
		})
	}
}

func (j *jobs) stop() {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, alarm := range j.alarms {
		alarm.Stop()
	}
	j.alarms = nil
}

// start calls run for each due job of the lanes until ctx ends. The channel that it returns is
// closed when the last call has returned.
func (j *jobs) start(ctx context.Context, lanes []Lane, run func(key laneKey, job int64)) (<-chan struct{}, error) {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(_ context.Context, job *river.Job[runJob]) error {
		run(job.Args.laneKey, job.ID)
		return nil
	}))
	queues := map[string]river.QueueConfig{}
	for _, lane := range lanes {
		queues[string(lane)] = river.QueueConfig{MaxWorkers: concurrentRuns}
	}
	client, err := river.NewClient(j.db.driver, &river.Config{
		Workers:                     workers,
		Queues:                      queues,
		Logger:                      slog.New(riverLog{j.log.Handler(), ctx.Done()}),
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
