package doctor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/queue"
)

const (
	firstPoll      = 100 * time.Millisecond
	slowestPoll    = 10 * time.Second
	cleanupTimeout = time.Minute
)

// build pushes an empty commit as a candidate, and judges its run as the queue would.
func (e ciExam) build(ctx context.Context) error {
	if len(e.queueChecks()) == 0 {
		return e.stop("Name the checks first.", "there is no check to wait for")
	}

	// A running server sweeps away the unknown branches whose names end in a number.
	suffix := strings.ToLower(rand.Text()[:8]) + "x"
	branch := queue.Branch(candidateRoot + "/doctor/" + suffix)
	stamp, err := git.StampOf(ctx, e.repo, time.Now())
	if err != nil {
		return err
	}
	commit, err := e.mirror.Empty(ctx, e.tip, "Test that CI builds the queue's candidates\n\nThis commit, "+suffix+", changes nothing and never lands.", stamp)
	if err != nil {
		return err
	}
	err = e.mirror.Create(ctx, branch, commit)
	if refused, ok := errors.AsType[*git.RefusedError](err); ok {
		return e.stop("Give the App contents: write, and exempt submit-queue/** from the rule that GitHub names.", "GitHub refused to create %s: %s", branch, refused.Reason)
	}
	defer e.cleanUp(ctx, branch, commit) // a push that failed may still have arrived
	if err != nil {
		return err
	}
	e.pass("pushed %s to %s; waiting for %q", commit.Short(), branch, e.queueChecks())

	outcome, seen, err := e.await(ctx, commit)
	if err != nil {
		return err
	}
	e.explain(outcome, seen)
	return nil
}

// await polls, because deliveries go to the server and not to us.
func (e ciExam) await(ctx context.Context, commit queue.SHA) (queue.Outcome, []queue.Check, error) {
	run, gate := queue.Run{Started: time.Now()}, e.gate
	for pause := firstPoll; ; pause = min(pause*2, slowestPoll) {
		checks, err := e.repo.Checks(ctx, commit)
		if err != nil {
			return queue.Outcome{}, nil, err
		}
		gate.Now = time.Now()
		busy := slices.ContainsFunc(checks, func(c queue.Check) bool { return c.State == queue.CheckPending })
		if busy || !slices.Equal(checks, run.Checks) {
			run.Stirred = gate.Now
		}
		run.Checks = checks
		outcome := gate.Judge(run)
		if outcome.State != queue.CandidateRunning {
			return outcome, checks, nil
		}
		select {
		case <-ctx.Done():
			return queue.Outcome{}, nil, ctx.Err()
		case <-time.After(min(pause, time.Until(outcome.Deadline))):
		}
	}
}

func (e ciExam) explain(outcome queue.Outcome, seen []queue.Check) {
	switch failure := outcome.Failure; {
	case outcome.State == queue.CandidatePassed:
		e.pass("the candidate passed")
		for _, check := range outcome.Checks {
			if check.State == queue.CheckSkipped { // perhaps rightly, since this commit changes nothing
				e.add(Warn, "Make sure that it runs when a candidate changes what it tests.", "%q was skipped%s", check.Name, byCondition(e.jobsOf(check.Name)))
			}
		}
	case outcome.State == queue.CandidateFailed && failure.State == queue.CheckPending:
		e.add(Fail, "Find out why it hangs, or raise checks.timeout. "+failure.URL, "%q did not finish in %s", failure.Name, e.gate.Rules.Checks.Timeout)
	case outcome.State == queue.CandidateFailed:
		e.add(Fail, strings.TrimSpace(fmt.Sprintf("Mend %s, or whatever in CI assumes a pull request. %s", e.branch, failure.URL)),
			"%q failed on a commit that changes nothing", failure.Name)
	case outcome.Fault.Kind == queue.FaultNotStarted:
		var names []string
		for _, check := range seen {
			names = append(names, check.Name)
		}
		e.add(Fail, "Make CI run on pushes to submit-queue/**, or correct the names under checks.queue.",
			"%q never started; the checks that did were %q", outcome.Fault.Names, names)
	case outcome.Fault.Kind == queue.FaultSkipped:
		e.add(Fail, conditionFix, "%q did no work on the candidate", outcome.Fault.Names)
	case outcome.Fault.Kind == queue.FaultUnfinished:
		e.add(Fail, "Move jobs that hang or wait for approval to another workflow, or raise checks.timeout.",
			"%q passed, but the rest of the workflow run did not end in %s", outcome.Fault.Names, e.gate.Rules.Checks.Timeout)
	default:
		e.add(Fail, "Look for a concurrency group that candidates share, or a workflow that fails to start.", "%q did not run to the end", outcome.Fault.Names)
	}
}

// cleanUp runs even after an interrupt.
func (e ciExam) cleanUp(ctx context.Context, branch queue.Branch, commit queue.SHA) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	if err := e.repo.CancelRuns(ctx, branch, commit); err != nil {
		e.add(Warn, "Cancel them by hand, or let them end.", "could not cancel the runs on %s: %v", branch, err)
	}
	if err := e.mirror.Delete(ctx, branch); err != nil {
		e.add(Fail, "Delete it by hand, and let the App delete submit-queue/**.", "could not delete %s: %v", branch, err)
	}
}
