// Package doctor examines the App and one repository or all of an organization's, and names the fix
// for whatever would keep the queue from working there.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/workflow"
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

// exam is one examination. Each step fills in what later ones need.
type exam struct {
	Options
	app     *github.App
	mirrors *git.Mirrors
	report  func(Finding)
	topic   string
	worst   Level // within the topic

	identity     github.Identity
	installation github.Installation
	source       *github.Repo // of the organization's rules, or nil
	organization config.Organization
	repo         *github.Repo
	excluded     bool
	tip          queue.SHA
	gate         queue.Gate
	workflows    []workflow.Workflow
}

// errBlocked ends the examination after a failure that later steps cannot do without.
var errBlocked = errors.New("blocked")

type step struct {
	topic string
	run   func(context.Context) error
}

// Examine reports findings as it makes them. It returns an error only if it could not finish.
func Examine(ctx context.Context, app *github.App, opts Options, report func(Finding)) error {
	dir, err := os.MkdirTemp("", "submit-queue-doctor")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	e := &exam{Options: opts, app: app, mirrors: git.NewMirrors(dir), report: report}
	steps := append(e.appSteps(),
		step{"installation", e.checkInstallation}, step{"permissions", e.checkPermissions},
		step{"organization", e.checkOrganization}, step{"rules", e.checkRules})
	steps = append(steps, e.branchSteps()...)
	if opts.Build {
		steps = append(steps, step{"build", e.build})
	}
	_, err = e.run(ctx, steps)
	return err
}

func (e *exam) appSteps() []step {
	return []step{
		{"credentials", e.checkCredentials},
		{"git", e.checkGit},
		{"events", e.checkEvents},
		{"webhook", e.checkWebhook},
		{"deliveries", e.checkDeliveries},
		{"sign-in", e.checkSignIn},
	}
}

// branchSteps need the repository and its rules.
func (e *exam) branchSteps() []step {
	return []step{
		{"branch", e.checkBranch},
		{"checks", e.checkNames},
		{"candidates", e.checkCandidates},
		{"workflows", e.checkWorkflows},
		{"inputs", e.checkInputs},
		{"reviews", e.checkReviews},
		{"other queues", e.checkRivals},
		{"publish", e.checkPublishing},
	}
}

// run takes the steps in turn, and reports whether it got through them all.
func (e *exam) run(ctx context.Context, steps []step) (finished bool, err error) {
	for _, s := range steps {
		e.topic, e.worst = s.topic, OK
		err := s.run(ctx)
		if refused, ok := errors.AsType[*github.RefusedError](err); ok {
			e.add(Fail, "Give the App the permissions in docs/setup.md, and accept them on the installation.", "%v", refused)
			return false, nil
		}
		if errors.Is(err, errBlocked) {
			return false, nil
		} else if err != nil {
			return false, fmt.Errorf("examine the %s: %w", s.topic, err)
		}
	}
	return true, nil
}

// add reports a finding.
func (e *exam) add(level Level, fix, format string, args ...any) {
	if level != OK && e.worst != Fail {
		e.worst = level
	}
	e.report(Finding{Level: level, Topic: e.topic, Text: printable(fmt.Sprintf(format, args...)), Fix: printable(fix)})
}

// pass reports that all is well, unless something in this topic was not.
func (e *exam) pass(format string, args ...any) {
	if e.worst == OK {
		e.add(OK, "", format, args...)
	}
}

// stop reports a failure and ends the examination.
func (e *exam) stop(fix, format string, args ...any) error {
	e.add(Fail, fix, format, args...)
	return errBlocked
}

func (e *exam) branch() queue.Branch { return cmp.Or(e.Branch, e.repo.Repository().DefaultBranch) }

func (e *exam) mirror() *git.Mirror { return e.mirrors.Open("doctor", git.RemoteOf(e.repo)) }

// printable keeps other people's text, such as the name of a check, from driving the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
