package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/submit-queue/submit-queue/internal/github"
)

// examinedAtOnce stays well below the concurrency at which GitHub's secondary limits begin.
const examinedAtOnce = 4

// State sums up a repository.
type State string

// The states of a repository.
const (
	Ready       State = "ready"
	NotReady    State = "not ready"
	NotOptedIn  State = "not opted in"
	Archived    State = "archived"
	NotExamined State = "not examined"
)

// Organization is what was found in an account. Findings concern the App and the shared rules.
type Organization struct {
	Findings     []Finding    `json:"findings"`
	Repositories []Repository `json:"repositories"`
}

// Repository is what was found on one default branch. Its findings leave out all that is well.
type Repository struct {
	Name     string    `json:"name"`
	State    State     `json:"state"`
	Findings []Finding `json:"findings"`
}

// Sound reports whether nothing has failed, and nothing is left to examine.
func (o Organization) Sound() bool {
	return !failed(o.Findings) && !slices.ContainsFunc(o.Repositories, func(r Repository) bool { return r.State == NotReady || r.State == NotExamined })
}

func failed(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Level == Fail })
}

// ExamineOrganization examines the App once, and then every repository of opts.Owner that it is
// installed on. Progress hears how many of those are done, one call at a time.
func ExamineOrganization(ctx context.Context, app *github.App, opts Options, progress func(done, total int)) (Organization, error) {
	o := Organization{Repositories: []Repository{}}
	r := &reporter{report: func(f Finding) { o.Findings = append(o.Findings, f) }}
	// The allowance of calls is the server's too, which must be left enough to land with.
	ctx = github.WithWorth(ctx, github.WorthIdle)
	installation, shared, err := examineAccount(ctx, r, app, opts)
	if err != nil {
		err = r.conclude(err)
		return o, err
	}
	repositories, err := app.Repositories(ctx, installation.ID)
	if err != nil {
		return o, fmt.Errorf("list the repositories: %w", err)
	}
	slices.SortFunc(repositories, func(a, b github.Repository) int {
		return strings.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name))
	})
	o.Repositories = make([]Repository, len(repositories))
	var (
		exams errgroup.Group
		mu    sync.Mutex
		done  int
	)
	exams.SetLimit(examinedAtOnce)
	progress(0, len(repositories))
	for i, repository := range repositories {
		exams.Go(func() error {
			o.Repositories[i] = examineOne(ctx, app, repository, shared, opts)
			mu.Lock()
			defer mu.Unlock()
			done++
			progress(done, len(repositories))
			return ctx.Err()
		})
	}
	err = exams.Wait()
	return o, err
}

// examineAccount goes through the topics that all its repositories share.
func examineAccount(ctx context.Context, r *reporter, app *github.App, opts Options) (installation github.Installation, shared sharedRules, err error) {
	a, err := examineApp(ctx, r, app, opts)
	if err == nil {
		installation, err = a.checkAccount(ctx)
	}
	if err == nil {
		err = a.checkPermissions(installation)
	}
	if err == nil {
		shared, err = checkOrganization(ctx, r, app, opts.Owner)
	}
	if err == nil {
		err = checkSource(ctx, r, shared.source, opts.Owner)
	}
	return installation, shared, err
}

// examineOne has a reporter of its own. A failure costs only this repository its verdict.
func examineOne(ctx context.Context, app *github.App, repository github.Repository, shared sharedRules, opts Options) Repository {
	r := Repository{Name: repository.Name, State: Ready, Findings: []Finding{}}
	if repository.Archived {
		r.State = Archived
		return r
	}
	one := &reporter{report: func(f Finding) {
		if f.Level != OK {
			r.Findings = append(r.Findings, f)
		}
	}}
	t, err := checkRules(ctx, one, app.Repo(repository), shared, opts)
	if t.excluded {
		return Repository{Name: r.Name, State: NotOptedIn, Findings: []Finding{}}
	}
	if err == nil {
		err = examineBranch(ctx, one, app, t, false)
	}
	err = one.conclude(err)
	switch limit, limited := errors.AsType[*github.RateLimitError](err); {
	case limited:
		r.State = NotExamined
		one.add(Warn, "Run this again after "+limit.Until.UTC().Format("15:04 UTC")+".", "the rest of GitHub's rate limit is kept for the server")
	case err != nil:
		r.State = NotExamined
		one.add(Warn, "Run this again.", "%v", err)
	case failed(r.Findings):
		r.State = NotReady
	}
	return r
}
