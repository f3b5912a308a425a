package queue

import (
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/wildcard"
)

// Override is an admin's word that a head need not pass one of its own checks. It has no bearing on a candidate's.
type Override struct {
	// Check may be one of the rules' patterns.
	Check string    `json:"check"`
	Head  SHA       `json:"head"`
	By    Login     `json:"by"`
	At    time.Time `json:"at"`
}

// Alone reports whether the pull request is kept out of batches. An overridden one is, since GitHub
// could refuse it halfway through a batch that lands through the merge API.
func (r *Record) Alone() bool { return r.HasLabel(LabelAlone) || len(r.Overrides) > 0 }

// Overridable lists the checks that a head may have to pass: each pattern, and the names that have matched it.
func (g Gate) Overridable(r *Record) []string {
	required := g.headChecks(true, nil)
	var all []string
	for _, rc := range slices.Concat(required, g.tally(required, r.Checks).required) {
		if !slices.Contains(all, rc.Name) {
			all = append(all, rc.Name)
		}
	}
	return all
}

// excuse leaves the overridden checks out of a head's results. An override is only our own record, so
// it cannot excuse a check that the branch's protection requires of the head: those are named in refused.
func (g Gate) excuse(r *Record, way config.Landing, results []Check) (left []Check, refused []string) {
	protected := g.protectedOnHead(way == config.LandingAPI)
	for _, c := range results {
		overridden := slices.ContainsFunc(r.Overrides, func(o Override) bool { return o.Head == r.Head && wildcard.Match(o.Check, c.Name) })
		switch {
		case !overridden || severity[c.State] <= severity[CheckSucceeded]:
			left = append(left, c)
		case slices.ContainsFunc(protected, func(rc RequiredCheck) bool { return strings.EqualFold(rc.Name, c.Name) }):
			left, refused = append(left, c), append(refused, c.Name)
		}
	}
	return left, refused
}
