package state

import (
	"reflect"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/repofile"
	"github.com/submit-queue/submit-queue/queue"
)

// Repo is a repository's records with their rules, indexed for one pass.
type Repo struct {
	Records
	Ledger *Ledger
	// MustOptIn is the server's setting.
	MustOptIn bool

	organization config.Organization
	own          config.File
	rules        config.File // both together
	branches     map[queue.Branch]*Branch
	pulls        map[queue.Number]*Pull
	news         publishNews
}

// NewRepo indexes all but the pull requests. Should this version refuse stored rules that an earlier one took,
// they count as never read, so that a repaired file can replace them; problem then says why.
func NewRepo(records Records) (r *Repo, problem error) {
	r = &Repo{Records: records, branches: map[queue.Branch]*Branch{}}
	r.Ledger = &r.Repository.Ledger
	if r.own, problem = config.Parse(r.Ledger.Rules.Text); problem != nil {
		r.Ledger.Rules = Rules{}
	}
	r.parseInherited()
	r.resolve()
	for _, q := range r.Queues {
		r.index(q)
	}
	return r, problem
}

// Begin takes in the pull requests, for a pass that may change them.
func (r *Repo) Begin(pulls []*Pull, now time.Time) {
	r.Pulls, r.pulls = pulls, make(map[queue.Number]*Pull, len(pulls))
	for _, pr := range pulls {
		r.pulls[pr.Number] = pr
	}
	r.Ledger.Rest = nil
	if r.Ledger.Began.IsZero() {
		r.Ledger.Began = now
	}
}

func (r *Repo) index(q *Queue) {
	r.branches[q.Branch] = &Branch{Queue: q, Rules: r.rules.For(string(q.Branch)), repo: r}
}

// Serves reports whether the rules give a branch a queue.
func (r *Repo) Serves(name queue.Branch) bool {
	return name != "" && r.OptedIn() && r.rules.Serves(string(name), string(r.Repository.DefaultBranch))
}

// Branch returns a branch's queue, or nil if it has had none.
func (r *Repo) Branch(name queue.Branch) *Branch { return r.branches[name] }

// Open returns a branch's queue, which begins with this call if need be.
func (r *Repo) Open(name queue.Branch) *Branch {
	if r.branches[name] == nil {
		q := &Queue{Branch: name, Stale: QueueStale{Tip: true, Protection: true}}
		r.Queues = append(r.Queues, q)
		r.index(q)
	}
	return r.branches[name]
}

// Default returns the queue of the default branch, where the rules are.
func (r *Repo) Default() *Branch { return r.Open(r.Repository.DefaultBranch) }

// Branches returns every queue.
func (r *Repo) Branches() []*Branch {
	all := make([]*Branch, len(r.Queues))
	for i, q := range r.Queues {
		all[i] = r.branches[q.Branch]
	}
	return all
}

// QueueOf returns the queue that a pull request can still join, or nil.
func (r *Repo) QueueOf(pr *Pull) *Branch {
	if !pr.Live() {
		return nil
	}
	return r.branches[pr.Queue]
}

// RulesOf gives the rules of a pull request's queue or, if it has none, of its base.
func (r *Repo) RulesOf(pr *Pull) config.Rules {
	if b := r.branches[pr.Queue]; b != nil {
		return b.Rules
	}
	return r.rules.For(string(pr.Base))
}

// RulesDue reports whether the rules file is to be read at the default branch's tip.
func (r *Repo) RulesDue() bool {
	tip, rules := r.Default().Tip, r.Ledger.Rules
	return tip != "" && (tip != rules.Commit || rules.Found == nil && !r.Listed())
}

// SetRules takes in the rules file as it is at a tip of the default branch, or that none was found.
// If it is invalid, the last good rules hold, and the problem is returned.
func (r *Repo) SetRules(tip queue.SHA, source repofile.File, found bool) (problem error) {
	file, problem := ParseRules(source)
	r.Ledger.Rules.take(tip, source, problem)
	r.Ledger.Rules.Found = &found
	if problem == nil {
		r.own = file
		r.resolve()
	}
	return problem
}

// resolve gives each queue the rules that both files make.
func (r *Repo) resolve() {
	r.rules = r.organization.Under(r.Repository.Name, r.own)
	for _, b := range r.branches {
		// An edit that means nothing to a queue, such as a comment, costs it no call.
		if rules := r.rules.For(string(b.Branch)); !reflect.DeepEqual(rules, b.Rules) {
			b.setRules(rules)
		}
	}
}

// ParseRules reads a rules file. One that is absent gives the defaults.
func ParseRules(source repofile.File) (config.File, error) {
	if source.Err != nil {
		return config.File{}, source.Err
	}
	return config.Parse(source.Content)
}

// Pull returns a pull request's record, or nil if it is not loaded.
func (r *Repo) Pull(n queue.Number) *Pull { return r.pulls[n] }

// Adopt brings a settled or a blank record into the pass, as one that must be read.
func (r *Repo) Adopt(pr *Pull) {
	pr.Settled, pr.Stale.Pull = false, true
	r.Pulls, r.pulls[pr.Number] = append(r.Pulls, pr), pr
}

// Candidate returns the loaded candidate with this id, or nil.
func (r *Repo) Candidate(id queue.CandidateID) *Candidate {
	return r.findCandidate(func(c *Candidate) bool { return c.ID == id })
}

// CandidateAt returns the loaded candidate with this commit, or nil.
func (r *Repo) CandidateAt(commit queue.SHA) *Candidate {
	return r.findCandidate(func(c *Candidate) bool { return c.Commit == commit })
}

// IsLanding reports whether a pull request is part of a landing in progress.
func (r *Repo) IsLanding(pr *Pull) bool {
	return r.findCandidate(func(c *Candidate) bool { return c.Landing != nil && slices.Contains(c.PRs, pr.Number) }) != nil
}

func (r *Repo) findCandidate(match func(*Candidate) bool) *Candidate {
	if i := slices.IndexFunc(r.Candidates, match); i >= 0 {
		return r.Candidates[i]
	}
	return nil
}
