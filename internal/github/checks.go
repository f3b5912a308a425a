package github

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/submit-queue/submit-queue/queue"
)

type suiteID int64

// progress is where a check run, a check suite or a workflow run stands.
type progress struct {
	Status     string `json:"status"`
	Conclusion string `json:"conclusion"`
}

func (p progress) completed() bool { return p.Status == "completed" }

func (p progress) state() queue.CheckState {
	if !p.completed() {
		return queue.CheckPending
	}
	switch p.Conclusion {
	case "success", "neutral", "skipped":
		return queue.CheckState(p.Conclusion)
	case "cancelled", "stale", "startup_failure":
		return queue.CheckCancelled
	}
	return queue.CheckFailed
}

type runJSON struct {
	progress
	ID          CheckRunID `json:"id"`
	Name        string     `json:"name"`
	Head        queue.SHA  `json:"head_sha"`
	URL         string     `json:"html_url"`
	DetailsURL  string     `json:"details_url"`
	StartedAt   time.Time  `json:"started_at"`
	CompletedAt time.Time  `json:"completed_at"`
	App         struct {
		ID   queue.AppID `json:"id"`
		Slug string      `json:"slug"`
	} `json:"app"`
	Suite struct {
		ID suiteID `json:"id"`
	} `json:"check_suite"`
}

type suiteJSON struct {
	progress
	ID   suiteID   `json:"id"`
	Head queue.SHA `json:"head_sha"`
	App  appRef    `json:"app"`
}

type statusJSON struct {
	Context string    `json:"context"`
	State   string    `json:"state"`
	URL     string    `json:"target_url"`
	At      time.Time `json:"created_at"`
	Creator creator   `json:"creator"`
}

type creator struct {
	account
	Avatar string `json:"avatar_url"`
}

// Checks returns the commit statuses and check runs that count on a commit, without our own, ordered
// by name. Several may share a name.
func (r *Repo) Checks(ctx context.Context, sha queue.SHA) ([]queue.Check, error) {
	var statuses, runs []queue.Check
	var reads errgroup.Group
	reads.Go(func() (err error) { statuses, err = r.statuses(ctx, sha); return err })
	reads.Go(func() (err error) { runs, err = r.checkRuns(ctx, sha); return err })
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	checks := slices.Concat(statuses, runs)
	slices.SortStableFunc(checks, func(a, b queue.Check) int { return cmp.Compare(a.Name, b.Name) })
	return checks, nil
}

func (r *Repo) checkRuns(ctx context.Context, sha queue.SHA) ([]queue.Check, error) {
	runs, err := r.runs(ctx, sha, "filter=all")
	if err != nil {
		return nil, err
	}
	suites, err := r.readWorkflows(ctx, sha, groupRuns(slices.DeleteFunc(runs, r.isOwnCheck)))
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(suites, suite.needsProgress) {
		if err := r.readProgress(ctx, sha, suites); err != nil {
			return nil, err
		}
	}
	return checksOf(suites), nil
}

func (r *Repo) runs(ctx context.Context, sha queue.SHA, query string) ([]runJSON, error) {
	type page struct {
		Runs []runJSON `json:"check_runs"`
	}
	return listIn(ctx, r.client, r.path("/commits/%s/check-runs?%s", segment(sha), query), func(p page) []runJSON { return p.Runs })
}

func (r *Repo) readProgress(ctx context.Context, sha queue.SHA, suites []suite) error {
	type page struct {
		Suites []suiteJSON `json:"check_suites"`
	}
	all, err := listIn(ctx, r.client, r.path("/commits/%s/check-suites", segment(sha)), func(p page) []suiteJSON { return p.Suites })
	for _, reported := range all {
		if i := slices.IndexFunc(suites, func(s suite) bool { return s.id == reported.ID && s.workflow == nil }); i >= 0 {
			suites[i].progress = reported.progress
		}
	}
	return err
}

// statuses reads the history rather than the combined status, which does not say who reported.
func (r *Repo) statuses(ctx context.Context, sha queue.SHA) ([]queue.Check, error) {
	history, err := list[statusJSON](ctx, r.client, r.path("/commits/%s/statuses", segment(sha)))
	if err != nil {
		return nil, err
	}
	var checks []queue.Check
	index := map[string]int{}
	for _, status := range history { // newest first
		name := strings.ToLower(status.Context)
		if i, ok := index[name]; ok {
			checks[i].Started = status.At
			continue
		}
		app, err := r.appBehind(ctx, status.Creator)
		if err != nil {
			return nil, err
		}
		state := queue.CheckState(status.State)
		if state != queue.CheckPending && state != queue.CheckSucceeded {
			state = queue.CheckFailed
		}
		index[name] = len(checks)
		checks = append(checks, queue.Check{Name: status.Context, State: state, URL: status.URL, App: app, Started: status.At, Updated: status.At})
	}
	return checks, nil
}

// appAvatar matches the address that GitHub gives to an App's avatar, which holds the App's id.
var appAvatar = regexp.MustCompile(`/in/(\d+)(?:\?|$)`)

// appBehind finds the App whose bot reported a status, or zero.
func (r *Repo) appBehind(ctx context.Context, c creator) (queue.AppID, error) {
	slug, ok := strings.CutSuffix(string(c.Login), botSuffix)
	if !ok || !c.isBot() {
		return 0, nil
	}
	bots := r.client.transport.host.bots
	if id, ok := bots.Get(c.Login); ok {
		return id, nil
	}
	app, err := get[appRef](ctx, r.client, "apps/"+segment(slug))
	if hidden(err) {
		// A private App is hidden from other Apps.
		if match := appAvatar.FindStringSubmatch(c.Avatar); match != nil {
			id, _ := strconv.ParseInt(match[1], 10, 64) // the pattern admits only digits
			app.ID = queue.AppID(id)
		}
	} else if err != nil {
		return 0, err
	}
	bots.Add(c.Login, app.ID)
	return app.ID, nil
}
