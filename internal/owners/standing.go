package owners

import "github.com/submit-queue/submit-queue/queue"

// Standing is what OWNERS files make someone to a change. A greater one includes the lesser.
type Standing int

// The standings.
const (
	StandingNone     Standing = iota
	StandingReviewer          // of at least one changed file
	StandingApprover          // the same
)

// Standing gives the most that someone is named as for any of the changed files.
func (t *Tree) Standing(login queue.Login, changed []string) Standing {
	standing := StandingNone
	if t.Empty() {
		return standing
	}
	// Most files share their grants with many others.
	tried := map[string]bool{}
	names := func(grants []*grant) bool {
		key := keyOf(grants)
		fresh := !tried[key]
		tried[key] = true
		return fresh && t.expand(grants).has(login)
	}
	changed = t.withLinks(changed)
	for _, name := range changed {
		g, _ := t.grantsFor(name, changed) // an unreadable file grants nothing
		if names(g.approvers) {
			return StandingApprover
		}
		if names(g.reviewers) {
			standing = StandingReviewer
		}
	}
	return standing
}
