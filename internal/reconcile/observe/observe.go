// Package observe brings a repository's records up to date: it reads the inbox, then whatever is
// stale from GitHub and git, and hands each fact to the pure core. It writes nothing to GitHub.
//
// Only a successful read clears a stale flag, so a fact that cannot be read counts as it last stood,
// and the gate knows that it may be out of date.
package observe

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"

	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/inbox"
	"github.com/submit-queue/submit-queue/internal/reconcile/inspect"
	"github.com/submit-queue/submit-queue/internal/reconcile/journal"
	"github.com/submit-queue/submit-queue/internal/reconcile/organization"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store"
)

// Options are what an Observer works with.
type Options struct {
	Store     *store.Store
	Lease     *store.Lease
	GitHub    *github.Repo
	Mirror    *git.Mirror
	Inspector *inspect.Inspector
	Repo      *state.Repo
	Facts     *state.Facts
	Inbox     *inbox.Inbox
	Journal   *journal.Journal
	Log       *slog.Logger

	Organizations organization.Reader
}

// Observer reads for one pass over one repository.
type Observer struct {
	events   events
	branches branches
	pulls    pulls

	organizations organization.Reader

	repo    *state.Repo
	inbox   *inbox.Inbox
	journal *journal.Journal
}

// New returns an Observer.
func New(o Options) *Observer {
	events := events{store: o.Store, lease: o.Lease, github: o.GitHub, repo: o.Repo, inbox: o.Inbox, journal: o.Journal, log: o.Log}
	return &Observer{
		events:   events,
		branches: branches{github: o.GitHub, mirror: o.Mirror, inspector: o.Inspector, repo: o.Repo, journal: o.Journal, log: o.Log},
		pulls: pulls{
			lease: o.Lease, github: o.GitHub, inspector: o.Inspector, events: events,
			repo: o.Repo, facts: o.Facts, inbox: o.Inbox, journal: o.Journal,
		},
		organizations: o.Organizations, repo: o.Repo, inbox: o.Inbox, journal: o.Journal,
	}
}

// Observe reads what has been asked for. It goes on past a failed read wherever that is safe, so that
// one bad pull request or a spent budget does not keep a green candidate from landing; those errors
// go to the journal. The error that it returns means that nothing can be decided.
func (o *Observer) Observe(ctx context.Context, reread state.Reread) error {
	o.inbox.Mark(reread)
	// Each step raises the worth of its own calls. When a landing is being confirmed, all have the highest.
	ctx = github.WithWorth(ctx, github.WorthIdle)
	if reread.Landing != 0 {
		ctx = github.WithWorth(ctx, github.WorthLanding)
	}
	if err := o.events.read(ctx); err != nil {
		return err
	}
	if c := o.repo.Candidate(reread.Landing); c != nil {
		ctx = o.confirm(ctx, c)
	}
	shared := raise(ctx, worthOfRepository(o.repo))
	if err := o.Inherit(shared); err != nil {
		return err
	}
	if err := o.branches.readRules(shared); err != nil {
		return err
	}
	if !reread.Partial() {
		o.journal.Note(o.pulls.list(shared))
	}
	pulls := slices.DeleteFunc(slices.Clone(o.repo.Pulls), func(pr *state.Pull) bool {
		return reread.Partial() && !o.inbox.BearsOn(pr, o.repo.Candidate(reread.Landing))
	})
	if o.repo.Ledger.Trouble != nil { // a few that always fail must not always come first
		rand.Shuffle(len(pulls), func(i, j int) { pulls[i], pulls[j] = pulls[j], pulls[i] })
	}
	byWorth(pulls)

	o.pulls.read(ctx, pulls)
	o.pulls.route(shared)
	pulls = o.pulls.findParents(shared, pulls)
	o.branches.read(shared)
	o.pulls.learn(ctx, pulls)
	o.branches.readRuns(github.WithWorth(ctx, github.WorthLanding))
	return nil
}

// Skim takes in the waiting events if they are all inert, and reports whether they were.
func (o *Observer) Skim(ctx context.Context) (inert bool, err error) {
	events, err := o.events.fresh(ctx)
	if err != nil || slices.ContainsFunc(events, func(e state.Event) bool { return !o.inbox.Inert(e) }) {
		return false, err
	}
	return true, o.events.take(ctx, events)
}

// Steady reads the repository's pulse, and reports whether it tells of nothing new.
func (o *Observer) Steady(ctx context.Context) (bool, error) {
	digest, err := o.pulls.github.Pulse(ctx)
	if err != nil {
		return false, fmt.Errorf("look for activity: %w", err)
	}
	return o.repo.Ledger.Pulse.Take(digest, o.journal.Effects().Now), nil
}

// supply makes a decision, and reads each fact that it turns out to need.
func supply(ctx context.Context, gh *github.Repo, facts *state.Facts, decide func() error) error {
	for {
		err := decide()
		need, lacking := errors.AsType[state.Need](err)
		switch {
		case !lacking:
			return err
		case need.Role != "":
			role, err := gh.Role(ctx, need.Role)
			if err != nil {
				return fmt.Errorf("read the role of %s: %w", need.Role, err)
			}
			facts.Roles[need.Role] = role
		case need.Insider != "":
			insider, err := gh.Insider(ctx, need.Insider)
			if err != nil {
				return fmt.Errorf("read the membership of %s: %w", need.Insider, err)
			}
			facts.Insiders[need.Insider] = insider
		case need.Pushes != "":
			pushes, err := gh.Pushes(ctx, need.Pushes)
			if err != nil {
				return fmt.Errorf("read the pushes to %s: %w", need.Pushes, err)
			}
			facts.Pushes[need.Pushes] = pushes
		default:
			log, err := gh.Activity(ctx, need.Log)
			if err != nil {
				return fmt.Errorf("read the log of %s: %w", need.Log, err)
			}
			facts.Logs[need.Log] = log
		}
	}
}
