package github

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"

	gh "github.com/google/go-github/v62/github"

	"github.com/submit-queue/submit-queue/queue"
)

// CheckReport is what our own check shows. Title and Summary are cut to GitHub's limits.
type CheckReport struct {
	State      queue.CheckState `json:"state"`
	Title      string           `json:"title"`
	Summary    string           `json:"summary"` // Markdown
	DetailsURL string           `json:"details_url,omitempty"`
}

type reportJSON struct {
	gh.UpdateCheckRunOptions
	Head queue.SHA `json:"head_sha,omitempty"`
}

func (c CheckReport) request(head queue.SHA) reportJSON {
	options := gh.UpdateCheckRunOptions{
		Name:   queue.CheckName,
		Status: new("in_progress"),
		Output: &gh.CheckRunOutput{Title: new(clip(c.Title, maxTitle)), Summary: new(clip(c.Summary, maxText))},
	}
	if c.State != queue.CheckPending && c.State != "" {
		options.Status, options.Conclusion = new("completed"), new(string(c.State))
	}
	if c.DetailsURL != "" {
		options.DetailsURL = &c.DetailsURL
	}
	return reportJSON{options, head}
}

// CreateCheck puts a new run of our check on a commit. It takes the place of any earlier one.
func (r *Repo) CreateCheck(ctx context.Context, sha queue.SHA, report CheckReport) (CheckRunID, error) {
	var created runJSON
	err := r.client.send(ctx, http.MethodPost, r.path("/check-runs"), report.request(sha), &created)
	return created.ID, err
}

// ErrStaleCheck means that GitHub ended a check run that had been pending for 14 days.
// [Repo.CreateCheck] makes one in its place.
var ErrStaleCheck = errors.New("GitHub has marked the check run as stale")

// UpdateCheck changes a run of our check, or returns [ErrStaleCheck]. GitHub does not reopen a
// completed run: to go back to pending, use [Repo.CreateCheck].
func (r *Repo) UpdateCheck(ctx context.Context, id CheckRunID, report CheckReport) error {
	var updated progress
	if err := r.client.ensure(ctx, http.MethodPatch, r.path("/check-runs/%d", id), report.request(""), &updated); err != nil {
		return err
	}
	if updated.Conclusion == "stale" {
		return ErrStaleCheck
	}
	return nil
}

// OwnCheck is the latest run of our check on a commit.
type OwnCheck struct {
	ID        CheckRunID
	Completed bool
}

// OwnCheck finds our check on a commit.
func (r *Repo) OwnCheck(ctx context.Context, sha queue.SHA) (check OwnCheck, found bool, err error) {
	runs, err := r.runs(ctx, sha, "filter=all&check_name="+url.QueryEscape(queue.CheckName))
	runs = slices.DeleteFunc(runs, func(run runJSON) bool { return !r.isOwnCheck(run) })
	if len(runs) == 0 {
		return OwnCheck{}, false, err
	}
	latest := slices.MaxFunc(runs, func(a, b runJSON) int { return cmp.Compare(a.ID, b.ID) })
	return OwnCheck{ID: latest.ID, Completed: latest.completed()}, true, nil
}

func (r *Repo) isOwnCheck(run runJSON) bool {
	return run.Name == queue.CheckName && r.isOurs(run.App.ID)
}
