package queue

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/internal/wildcard"
)

// lull is how long a CI other than Actions must be silent before a pattern takes it to have finished.
// GitHub cannot say whether it has more to report.
const lull = 10 * time.Second

// tally is a commit's required checks, with each pattern replaced by the names that match it.
type tally struct {
	required []RequiredCheck
	// reported has a pending Suite on each match that more may follow, as a job has whose twin may.
	reported []Check
	// settles is when the next lull will be over, or zero.
	settles time.Time
}

func (t tally) results() []Check { return results(t.required, t.reported) }

// tally spells out the patterns. One that nothing matches stays, and so is an absent check.
func (g Gate) tally(required []RequiredCheck, reported []Check) tally {
	t := tally{reported: slices.Clone(reported)}
	for _, rc := range required {
		var matched []string
		// A check may have a * in its very name.
		if g.isPattern(rc) && !slices.ContainsFunc(reported, rc.matches) {
			for i, c := range reported {
				if c.fits(rc.Name) && !slices.ContainsFunc(reported, c.replacedBy) {
					matched = append(matched, c.Name)
					t.qualify(&t.reported[i], g)
				}
			}
		}
		if matched == nil {
			t.required = withCheck(t.required, rc)
		}
		for _, match := range g.pinned(matched) {
			t.required = withCheck(t.required, match)
		}
	}
	return t
}

// qualify keeps a match from passing unless it is known that no other is still to come.
func (t *tally) qualify(c *Check, g Gate) {
	switch c.Workflows {
	case CheckSucceeded:
	case CheckPending:
		c.Suite = CheckPending
	case CheckCancelled:
		c.State = CheckCancelled
	default:
		switch end, known := quietAt(*c, t.reported, min(lull, g.Rules.Checks.StartTimeout)); {
		case !known:
			c.Suite = CheckPending
		case end.After(g.Now):
			c.Suite, t.settles = CheckPending, earlier(t.settles, end)
		}
	}
}

// quietAt gives the end of the first lull in what a check's App has reported since that check. It is
// not known while any of that is pending. What begins after the lull is taken for other business.
func quietAt(c Check, reported []Check, lull time.Duration) (end time.Time, known bool) {
	end = c.Updated.Add(lull)
	for _, other := range slices.SortedFunc(slices.Values(reported), func(a, b Check) int { return a.Started.Compare(b.Started) }) {
		switch {
		case other.App != c.App || other.Started.After(end):
		case other.State == CheckPending:
			return time.Time{}, false
		default:
			end = later(end, other.Updated.Add(lull))
		}
	}
	return end, true
}

// isPattern leaves out the branch's required checks, whose names GitHub takes as written.
func (g Gate) isPattern(rc RequiredCheck) bool {
	return wildcard.In(rc.Name) && !slices.Contains(g.Protection.Checks, rc)
}

// fits reports whether a check is one of a pattern's, or is a job that was kept from making them.
func (c Check) fits(pattern string) bool {
	if strings.EqualFold(c.Name, CheckName) {
		return false
	}
	thwarted := c.State == CheckCancelled || c.State == CheckSkipped && (c.Suite == CheckFailed || c.Suite == CheckCancelled)
	return wildcard.Match(pattern, c.Name) ||
		thwarted && slices.ContainsFunc(legsOf(c.Name), func(legs string) bool { return wildcard.Overlap(pattern, legs) })
}

// replacedBy reports whether a job that never began has since been run again, and made this leg.
func (c Check) replacedBy(leg Check) bool {
	return (c.State == CheckCancelled || c.State == CheckSkipped) && leg.App == c.App && leg.Name != c.Name && leg.Started.After(c.Updated) &&
		slices.ContainsFunc(legsOf(c.Name), func(legs string) bool { return wildcard.Match(legs, leg.Name) })
}

var expression = regexp.MustCompile(`\$\{\{.*?\}\}`)

// legsOf gives patterns for the checks that a job would have made. Actions reports a matrix or a
// called workflow that never began as one check, with the expressions in its name left as written.
func legsOf(job string) []string {
	job = expression.ReplaceAllString(job, "*")
	return []string{job, job + " (*)", job + " / *"}
}

// earlier takes the zero time for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
