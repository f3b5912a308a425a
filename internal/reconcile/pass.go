package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/owners"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

// maxFailures is how many pull requests may fail in one step before the step gives up:
// by then the fault is GitHub's.
const maxFailures = 3

// A pass is one reconcile of one repository.
type pass struct {
	*Reconciler
	lease  *store.Lease
	repo   *github.Repo
	mirror *git.Mirror
	log    *slog.Logger
	bot    queue.Login

	state  state.Records
	ledger *state.Ledger
	rules  config.File
	queues map[queue.Branch]*branch
	pulls  map[queue.Number]*pull

	inboxed         map[store.EventID]bool
	roles           map[queue.Login]queue.Role
	moves           map[[2]queue.SHA]move
	idleInspections int
	// unsaved holds what the next save writes beside the records.
	unsaved store.Change
	began   time.Time
	wake    time.Time
	errs    []error
}

// branch is a queue's record, with what this pass knows of it.
type branch struct {
	*state.Queue
	rules  config.Rules
	owners *owners.Tree
	// known says that its tip, protection and OWNERS are at hand.
	known bool
}

// pull is a pull request's record, with what this pass knows of it.
type pull struct {
	*state.Pull
	// unheard are the events in which people said something, in the order written.
	unheard []event
	// activity is GitHub's log for it, or nil until it is needed.
	activity []queue.Activity
	// read says that this pass has had news of it from GitHub.
	read bool
}

func (r *Reconciler) begin(ctx context.Context, lease *store.Lease) (*pass, error) {
	live, err := lease.Load(ctx)
	if err != nil {
		return nil, err
	}
	bot, err := r.GitHub.Bot(ctx)
	if err != nil {
		return nil, err
	}
	repo := r.GitHub.Repo(live.Repository.Repository)
	p := &pass{
		Reconciler: r, lease: lease, repo: repo, bot: bot, state: live, began: time.Now(),
		mirror:  r.Mirrors.Open(git.NameOf(lease.Repo), git.RemoteOf(repo)),
		log:     r.Log.With("repository", live.Repository.FullName()),
		queues:  map[queue.Branch]*branch{},
		pulls:   make(map[queue.Number]*pull, len(live.Pulls)),
		inboxed: map[store.EventID]bool{},
		roles:   map[queue.Login]queue.Role{},
		moves:   map[[2]queue.SHA]move{},
	}
	p.ledger = &p.state.Repository.Ledger
	if p.ledger.Began.IsZero() {
		p.ledger.Began = time.Now()
	}
	if err := p.recallRules(); err != nil {
		return nil, err
	}
	for _, q := range live.Queues {
		p.queues[q.Branch] = &branch{Queue: q, rules: p.rules.For(string(q.Branch))}
	}
	for _, pr := range live.Pulls {
		p.pulls[pr.Number] = &pull{Pull: pr}
	}
	return p, nil
}

// run goes on past a failed step wherever that is safe, so that one bad pull request or a spent
// budget does not keep a green candidate from landing.
func (p *pass) run(ctx context.Context) error {
	if err := p.readInbox(ctx); err != nil {
		return err
	}
	if p.lease.Resync {
		p.markForResync()
	}
	if p.note(p.readRules(ctx)) {
		p.note(p.listPulls(ctx))
		p.learn(ctx, p.allPulls())
		p.note(p.sweepStrays(ctx))
		for _, q := range p.state.Queues {
			p.note(p.advance(ctx, p.queues[q.Branch]))
		}
		for _, pr := range p.allPulls() {
			p.note(p.conclude(ctx, pr))
		}
		p.note(p.flush(ctx))
		p.note(p.createLabels(ctx))
	}
	p.recordTrouble()
	p.note(p.save(ctx))
	if err := errors.Join(p.errs...); err != nil {
		return fmt.Errorf("%s: %w", p.state.Repository.FullName(), err)
	}
	return nil
}

// note keeps an error for the end of the pass, and reports whether there was none.
func (p *pass) note(err error) bool {
	if err != nil {
		p.errs = append(p.errs, err)
	}
	return err == nil
}

func (p *pass) recordTrouble() {
	switch {
	case len(p.errs) == 0:
		if t := p.ledger.Trouble; t != nil && t.Lasting {
			p.wakeAt(time.Now()) // to take it off the checks
		}
		p.ledger.Trouble = nil
	case p.ledger.Trouble == nil:
		p.ledger.Trouble = &state.Trouble{Since: time.Now(), Cause: p.errs[0].Error()}
	case !p.ledger.Trouble.Lasting: // from then on it stays as it is, or each change would be a write to every check
		p.ledger.Trouble.Cause = p.errs[0].Error()
		p.ledger.Trouble.Lasting = time.Since(p.ledger.Trouble.Since) > p.githubGrace()
	}
}

// each applies a step to pull requests until too many have failed.
func (p *pass) each(pulls []*pull, step func(*pull) error) {
	if p.ledger.Trouble != nil {
		// A few that always fail must not always come first.
		pulls = slices.Clone(pulls)
		rand.Shuffle(len(pulls), func(i, j int) { pulls[i], pulls[j] = pulls[j], pulls[i] })
	}
	failures := 0
	for _, pr := range pulls {
		if err := step(pr); err != nil {
			p.note(fmt.Errorf("pull request %d: %w", pr.Number, err))
			if failures++; failures == maxFailures {
				return
			}
		}
	}
}

// save stores every record, with the events that they have taken in, in one transaction.
func (p *pass) save(ctx context.Context) error {
	change := p.unsaved
	change.Ledger, change.Queues, change.Pulls, change.Candidates = p.ledger, p.state.Queues, p.state.Pulls, p.state.Candidates
	if err := p.lease.Save(ctx, change); err != nil {
		return err
	}
	p.unsaved = store.Change{}
	for _, m := range change.Moments {
		p.log.LogAttrs(ctx, slog.LevelInfo, string(m.Kind), momentAttrs(m)...)
		if p.Observe != nil {
			p.Observe(p.state.Repository.Repository, m)
		}
	}
	return nil
}

// commitTo stores what has been decided, and checks that the repository is still ours, before a
// decision is carried out on GitHub.
func (p *pass) commitTo(ctx context.Context) error {
	if err := p.save(ctx); err != nil {
		return err
	}
	return p.lease.Held()
}

func momentAttrs(m state.Moment) []slog.Attr {
	all := []slog.Attr{
		slog.String("branch", string(m.Queue)), slog.Int("pr", int(m.PR)), slog.Int64("candidate", int64(m.Candidate)),
		slog.String("actor", string(m.Actor)), slog.String("subject", m.Subject), slog.String("commit", m.Commit.Short()),
	}
	return slices.DeleteFunc(all, func(a slog.Attr) bool { return a.Value.String() == "" || a.Value.String() == "0" })
}

// remember adds a moment to the history.
func (p *pass) remember(m state.Moment) {
	m.At = time.Now()
	p.unsaved.Moments = append(p.unsaved.Moments, m)
}

// rememberPull adds a moment to a pull request's history.
func (p *pass) rememberPull(pr *pull, m state.Moment) {
	m.Queue, m.PR = cmp.Or(pr.Queue, pr.Base), pr.Number
	p.remember(m)
}

// wakeAt asks for another pass at t, unless t is zero or an earlier one is due.
func (p *pass) wakeAt(t time.Time) {
	if !t.IsZero() && (p.wake.IsZero() || t.Before(p.wake)) {
		p.wake = t
	}
}

// due reports whether t has come, and otherwise asks for a pass then.
func (p *pass) due(t time.Time) bool {
	if time.Now().Before(t) {
		p.wakeAt(t)
		return false
	}
	return true
}

// queue returns a branch's queue, which begins with this call if need be.
func (p *pass) queue(name queue.Branch) *branch {
	if p.queues[name] == nil {
		q := &state.Queue{Branch: name, Stale: state.QueueStale{Tip: true, Protection: true}}
		p.state.Queues = append(p.state.Queues, q)
		p.queues[name] = &branch{Queue: q, rules: p.rules.For(string(name))}
	}
	return p.queues[name]
}

func (p *pass) gate(q *branch) queue.Gate {
	return queue.Gate{
		Now: time.Now(), Rules: q.rules, Protection: q.Protection, Frozen: q.Frozen != nil, PushRefused: time.Since(q.PushRefused) < faultRetry, NoRules: !p.ledger.Rules.Valid,
		DefaultBranch: q.Branch == p.state.Repository.DefaultBranch,
	}
}

// pull returns a pull request's record. That of one that we have never read is blank and stale.
func (p *pass) pull(ctx context.Context, n queue.Number) (*pull, error) {
	if pr := p.pulls[n]; pr != nil {
		return pr, nil
	}
	record, err := p.lease.Pull(ctx, n)
	if err != nil {
		return nil, err
	}
	if record == nil {
		record = &state.Pull{}
		record.Number = n
	}
	record.Settled, record.Stale.Pull = false, true
	p.state.Pulls = append(p.state.Pulls, record)
	p.pulls[n] = &pull{Pull: record}
	return p.pulls[n], nil
}

func (p *pass) allPulls() []*pull {
	all := make([]*pull, len(p.state.Pulls))
	for i, pr := range p.state.Pulls {
		all[i] = p.pulls[pr.Number]
	}
	return all
}

// pullsOf yields the live pull requests that are headed for a queue.
func (p *pass) pullsOf(q *branch) iter.Seq[*pull] {
	return func(yield func(*pull) bool) {
		for _, pr := range p.state.Pulls {
			if pr.Queue == q.Branch && pr.Live() && !yield(p.pulls[pr.Number]) {
				return
			}
		}
	}
}

// holder returns the live pull request that has this head, or nil.
func (p *pass) holder(m queue.Member) *pull {
	if pr := p.pulls[m.PR]; pr != nil && pr.Live() && pr.Head == m.Head {
		return pr
	}
	return nil
}

// candidatesOf yields a queue's candidates that the planner has not dropped.
func (p *pass) candidatesOf(q *branch) iter.Seq[*state.Candidate] {
	return func(yield func(*state.Candidate) bool) {
		for _, c := range p.state.Candidates {
			if c.Queue == q.Branch && !c.Dropped && !yield(c) {
				return
			}
		}
	}
}

// candidate returns the first loaded candidate that matches, or nil.
func (p *pass) candidate(match func(*state.Candidate) bool) *state.Candidate {
	if i := slices.IndexFunc(p.state.Candidates, match); i >= 0 {
		return p.state.Candidates[i]
	}
	return nil
}

func withID(id queue.CandidateID) func(*state.Candidate) bool {
	return func(c *state.Candidate) bool { return c.ID == id }
}

func withCommit(sha queue.SHA) func(*state.Candidate) bool {
	return func(c *state.Candidate) bool { return c.Commit == sha }
}
