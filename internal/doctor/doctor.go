// Package doctor examines the App and one repository or all of an organization's, and names the fix
// for whatever would keep the queue from working there.
package doctor

import (
	"context"
	"os"

	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/queue"
)

// Level says how much a finding matters.
type Level string

// The levels of a finding.
const (
	OK   Level = "ok"
	Warn Level = "warn" // the queue works, with a limit or a doubt
	Fail Level = "FAIL" // the queue will not work
)

// Finding is one result of the examination. Unless it is OK, it has a fix.
type Finding struct {
	Level Level  `json:"level"`
	Topic string `json:"topic"`
	Text  string `json:"text"`
	Fix   string `json:"fix,omitempty"`
}

// Options says what to examine, and how the server is set up.
type Options struct {
	Owner  queue.Login
	Name   string
	Branch queue.Branch // empty for the default branch
	// Build pushes a real candidate and waits for its checks. Without it nothing is written.
	Build bool

	HasSecret     bool
	OptIn         bool
	PublicURL     string // empty if unknown
	AllowAccounts []string
}

// Examine reports findings as it makes them. It returns an error only if it could not finish.
func Examine(ctx context.Context, app *github.App, opts Options, report func(Finding)) error {
	dir, err := os.MkdirTemp("", "submit-queue-doctor")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	r := &reporter{report: report}
	return r.conclude(examine(ctx, r, app, git.NewMirrors(dir), opts))
}

func examine(ctx context.Context, r *reporter, app *github.App, mirrors *git.Mirrors, opts Options) error {
	a, err := examineApp(ctx, r, app, opts)
	if err != nil {
		return err
	}
	installation, repo, err := a.checkInstallation(ctx)
	if err != nil {
		return err
	}
	if err := a.checkPermissions(installation); err != nil {
		return err
	}
	shared, err := checkOrganization(ctx, r, app, opts.Owner)
	if err != nil {
		return err
	}
	t, err := checkRules(ctx, r, repo, shared, opts)
	if err != nil {
		return err
	}
	t.mirror = mirrors.Open("doctor", git.RemoteOf(repo))
	return examineBranch(ctx, r, app, t, opts.Build)
}
