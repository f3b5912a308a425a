package state

import (
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

// A repository opts in by having a rules file, or by being listed in its organization's. Any other is
// excluded: its passes drop its events and look for that file, and do nothing else.

// Active reports whether the App may work in the repository, and that has not stayed out.
func (r Repository) Active() bool { return r.Served && !r.Ledger.Excluded }

// Listed reports whether the repository has a queue even without a rules file of its own.
func (r *Repo) Listed() bool { return r.organization.Lists(r.Repository.Name, r.MustOptIn) }

// OptedIn reports whether it is listed, or is not known to lack a rules file.
func (r *Repo) OptedIn() bool {
	found := r.Ledger.Rules.Found
	return found == nil || *found || r.Listed()
}

// Outside reports whether the repository is excluded, or has yet to be let in for the first time.
func (r *Repo) Outside() bool {
	return r.Ledger.Excluded || r.Ledger.Began.IsZero() && r.Ledger.Rules.Commit == ""
}

// StayOut notes that a tip of the default branch has no rules file.
func (r *Repo) StayOut(tip queue.SHA) { r.Ledger.Rules = Rules{Commit: tip, Found: new(false)} }

// Enter ends an exclusion. The rules are then read through git, which alone can tell that there are none.
func (r *Repo) Enter() {
	r.Ledger.Excluded, r.Ledger.Rules, r.Ledger.Pulse, r.Ledger.Rest = false, Rules{}, Pulse{}, nil
}

// Leave excludes a repository that is no longer opted in, once its last run has been cleared away.
// Should it come back, what people have said meanwhile was not meant for us.
func (r *Repo) Leave() {
	if !r.OptedIn() && !slices.ContainsFunc(r.Candidates, func(c *Candidate) bool { return !c.Settled }) {
		r.Ledger.Excluded, r.Ledger.Began = true, time.Time{}
	}
}
