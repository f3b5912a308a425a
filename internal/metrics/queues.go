package metrics

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/stall"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

// readTimeout leaves time to answer within the ten seconds that Prometheus waits by default.
const readTimeout = 8 * time.Second

var (
	storeUp      = newGauge("store_up", "1 if this scrape could read every served repository from the database.")
	trouble      = newGauge("trouble_seconds", "For how long every reconcile of the repository has failed.", "repository")
	waiting      = newGauge("github_wait_seconds", "For how long calls have waited for GitHub's rate limits, by the greatest worth among them.", "repository", "worth")
	rulesInvalid = newGauge("rules_invalid", "1 while the rules file or the organization's is invalid, and the last good rules hold.", "repository")

	depth      = newGauge("depth", "Pull requests that are in the queue, whether or not a run holds them yet.", perQueue()...)
	pulls      = newGauge("pull_requests", "Open pull requests by their stage.", perQueue("stage")...)
	oldestWait = newGauge("oldest_wait_seconds", "For how long the oldest pull request in the queue has been in it.", perQueue()...)
	running    = newGauge("runs_in_progress", "Candidates that are in CI.", perQueue()...)
	slots      = newGauge("slots", "How many candidates the rules allow in CI at once.", perQueue()...)
	noProgress = newGauge("no_progress_seconds", "For how long ready work has seen no run start or end.", perQueue()...)
	stalled    = newGauge("stalled", "1 while ready work has gone without progress for longer than it can rightly take.", perQueue()...)
	blocked    = newGauge("blocked", "1 while a fault of the set-up keeps approved pull requests from merging.", perQueue()...)
	frozen     = newGauge("frozen", "1 while the branch is frozen.", perQueue()...)
	broken     = newGauge("broken", "1 while the branch fails CI on its own.", perQueue()...)
	faulted    = newGauge("faulted_pull_requests", "Pull requests that are suspended because their runs keep meeting a set-up fault.", perQueue()...)
)

var openStages = []state.Stage{state.StageWaiting, state.StageQueued, state.StageTesting, state.StageEjected}

// queues collects the gauges that are read from the store.
type queues struct {
	store *store.Store
	log   *slog.Logger
	// expect is told of each queue.
	expect func(repository, branch string)
}

// Describe implements prometheus.Collector.
func (c queues) Describe(out chan<- *prometheus.Desc) {
	describe(out, storeUp, trouble, waiting, rulesInvalid, depth, pulls, oldestWait, running, slots, noProgress, stalled, blocked, frozen, broken, faulted)
	describe(out, publishLag, publishFailing)
}

// Collect implements prometheus.Collector. A failure is a metric too, and spares the others.
func (c queues) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	repositories, err := c.store.Repositories(ctx)
	for _, r := range repositories {
		if r.Active() {
			err = errors.Join(err, c.repository(ctx, out, r.ID), c.destinations(ctx, out, r.Repository))
		}
		if ctx.Err() != nil {
			break
		}
	}
	if err != nil {
		c.log.Warn("cannot read the queues for the metrics", "error", err)
	}
	out <- storeUp.when(err == nil && ctx.Err() == nil)
}

func (c queues) repository(ctx context.Context, out chan<- prometheus.Metric, id queue.RepoID) error {
	live, err := c.store.Read(ctx, id)
	if err != nil {
		return err
	}
	rules, err := live.Repository.Rules()
	if err != nil {
		return err
	}
	repository, ledger := label(live.Repository.FullName()), live.Repository.Ledger
	var troubled time.Time
	if ledger.Trouble != nil {
		troubled = ledger.Trouble.Since
	}
	out <- trouble.since(troubled, repository)
	if w := ledger.Wait; w != nil {
		out <- waiting.since(w.Since, repository, w.Worth.String())
	}
	out <- rulesInvalid.when(ledger.Rules.Error != "" || ledger.Inherited.Invalid, repository)
	for _, q := range live.Queues {
		c.expect(repository, label(q.Branch))
		collectQueue(out, live, q, rules.For(string(q.Branch)))
	}
	return nil
}

func collectQueue(out chan<- prometheus.Metric, live state.Records, q *state.Queue, rules config.Rules) {
	var (
		stages          = map[state.Stage]float64{}
		oldest          time.Time
		suspended, runs float64
	)
	for _, p := range live.Pulls {
		if p.Queue != q.Branch || !p.Live() {
			continue
		}
		stages[p.Stage]++
		if p.Ready() && (oldest.IsZero() || p.Since.Before(oldest)) {
			oldest = p.Since
		}
		if p.Fault != nil {
			suspended++
		}
	}
	for _, c := range live.Candidates {
		if c.Queue == q.Branch && c.Pushed && c.State == queue.CandidateRunning {
			runs++
		}
	}
	repository, branch := label(live.Repository.FullName()), label(q.Branch)
	watch := stall.Of(q, live.Candidates, rules)
	for _, stage := range openStages {
		out <- pulls.at(stages[stage], repository, branch, string(stage))
	}
	out <- depth.at(stages[state.StageQueued]+stages[state.StageTesting], repository, branch)
	out <- oldestWait.since(oldest, repository, branch)
	out <- running.at(runs, repository, branch)
	out <- slots.at(float64(rules.Slots), repository, branch)
	out <- noProgress.since(watch.Since, repository, branch)
	out <- stalled.when(watch.Stalled(time.Now()), repository, branch)
	out <- blocked.when(q.Blocked(live.Repository.Ledger), repository, branch)
	out <- frozen.when(q.Frozen != nil, repository, branch)
	out <- broken.when(q.Broken != nil, repository, branch)
	out <- faulted.at(suspended, repository, branch)
}
