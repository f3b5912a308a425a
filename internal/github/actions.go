package github

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

type workflowRun struct {
	progress
	ID       int64        `json:"id"`
	Suite    suiteID      `json:"check_suite_id"`
	Attempt  int          `json:"run_attempt"`
	Workflow int64        `json:"workflow_id"`
	Event    string       `json:"event"`
	Branch   queue.Branch `json:"head_branch"`
	Created  time.Time    `json:"created_at"`
	Updated  time.Time    `json:"updated_at"`
	Source   struct {
		ID int64 `json:"id"`
	} `json:"head_repository"`
	Repository struct {
		ID int64 `json:"id"`
	} `json:"repository"`
	Actor account `json:"actor"`
}

// A series is the runs on a commit of which only the newest counts. It includes where the commit
// was pushed, since a workflow may do less on another branch or for a fork.
type series struct {
	workflow, source int64
	event            string
	branch           queue.Branch
}

func (w workflowRun) series() series { return series{w.Workflow, w.Source.ID, w.Event, w.Branch} }

// workflowRuns lists a commit's Actions runs. A server without Actions has none.
func (r *Repo) workflowRuns(ctx context.Context, sha queue.SHA) ([]workflowRun, error) {
	if sha == "" { // GitHub would ignore the filter and list every run in the repository
		return nil, nil
	}
	type page struct {
		Runs []workflowRun `json:"workflow_runs"`
	}
	runs, err := listIn(ctx, r.client, r.path("/actions/runs?head_sha=%s", url.QueryEscape(string(sha))), func(p page) []workflowRun { return p.Runs })
	return runs, ignoreNotFound(err)
}

// CancelRuns cancels the unfinished Actions runs of a commit on one branch. Deleting the branch
// would not. The commit may have landed, and its runs on other branches go on.
func (r *Repo) CancelRuns(ctx context.Context, branch queue.Branch, sha queue.SHA) error {
	runs, err := r.workflowRuns(ctx, sha)
	for _, run := range runs {
		if run.completed() || run.Branch != branch {
			continue
		}
		failure := r.client.ensure(ctx, http.MethodPost, r.path("/actions/runs/%d/cancel", run.ID), nil, nil)
		if refusal(failure, http.StatusConflict) == nil { // a conflict means that it has just ended
			err = errors.Join(err, ignoreNotFound(failure))
		}
	}
	return err
}

// RerunFailed runs again the failed jobs in the newest of each series of a commit's runs, and
// returns how many runs it restarted, even along with an error.
func (r *Repo) RerunFailed(ctx context.Context, sha queue.SHA) (int, error) {
	runs, err := r.workflowRuns(ctx, sha)
	slices.SortFunc(runs, func(a, b workflowRun) int { return cmp.Compare(b.ID, a.ID) })
	count, seen := 0, map[series]bool{}
	for _, run := range runs {
		if seen[run.series()] {
			continue
		}
		seen[run.series()] = true
		// Not action_required: such a run waits for a maintainer to allow a stranger's code.
		if !run.completed() || !slices.Contains([]string{"failure", "timed_out", "cancelled"}, run.Conclusion) {
			continue
		}
		failure := r.client.send(ctx, http.MethodPost, r.path("/actions/runs/%d/rerun-failed-jobs", run.ID), nil, nil)
		if failure == nil {
			count++
		}
		err = errors.Join(err, failure)
	}
	return count, err
}
