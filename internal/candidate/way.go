package candidate

import (
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/state"
)

// Way gives the way in which a candidate can land, if there is one.
func Way(b *state.Branch, c *state.Candidate, now time.Time) (way config.Landing, possible bool) {
	steps := b.ToLand(c)
	pushable := (c.Checklist == nil || !c.Checklist.ByAPI) &&
		!slices.ContainsFunc(steps, func(s state.Step) bool { return b.Pull(s.PR).Way == config.LandingAPI })
	// What stands on a commit that landed through the API does not descend from the branch.
	if pushable && steps[0].Before == b.Tip {
		return config.LandingFastForward, true
	}
	way = config.LandingAPI
	members := b.Members(b.Chain(c).Members())
	overridden := slices.ContainsFunc(members, func(pr *state.Pull) bool { return len(pr.Overrides) > 0 })
	if pushable && (c.Checklist != nil || overridden) && !state.FitForAPI(b, members, now) {
		return way, false // built again on the tip, it can be pushed
	}
	return way, b.Rules.Merge.Landing != config.LandingFastForward && (len(steps) == 1 || !b.Conditions(now).OneAtATime(way))
}
