package github

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"

	"github.com/submit-queue/submit-queue/queue"
)

type workflowRun struct {
	progress
	ID       int64  `json:"id"`
	Workflow int64  `json:"workflow_id"`
	Event    string `json:"event"`
}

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

// CancelRuns cancels a commit's unfinished Actions runs. Deleting its branch would not.
func (r *Repo) CancelRuns(ctx context.Context, sha queue.SHA) error {
	runs, err := r.workflowRuns(ctx, sha)
	for _, run := range runs {
		if run.completed() {
			continue
		}
		failure := r.client.send(ctx, http.MethodPost, r.path("/actions/runs/%d/cancel", run.ID), nil, nil)
		if refusal(failure, http.StatusConflict) == nil { // a conflict means that it has just ended
			err = errors.Join(err, ignoreNotFound(failure))
		}
	}
	return err
}

// RerunFailed runs again the failed jobs in the latest run of each of a commit's workflows, and
// returns how many runs it restarted, even along with an error.
func (r *Repo) RerunFailed(ctx context.Context, sha queue.SHA) (int, error) {
	runs, err := r.workflowRuns(ctx, sha)
	slices.SortFunc(runs, func(a, b workflowRun) int {
		return cmp.Or(cmp.Compare(a.Workflow, b.Workflow), cmp.Compare(a.Event, b.Event), cmp.Compare(b.ID, a.ID))
	})
	runs = slices.CompactFunc(runs, func(a, b workflowRun) bool { return a.Workflow == b.Workflow && a.Event == b.Event })
	count := 0
	for _, run := range runs {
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
