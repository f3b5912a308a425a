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
	// What stands on a commit that landed through the API does not descend from the branch.
	if steps[0].Before == b.Tip && (c.Checklist == nil || !c.Checklist.ByAPI) && !slices.ContainsFunc(steps, func(s state.Step) bool { return b.Pull(s.PR).Way == config.LandingAPI }) {
		return config.LandingFastForward, true
	}
	way = config.LandingAPI
	return way, b.Rules.Merge.Landing != config.LandingFastForward && (len(steps) == 1 || !b.Conditions(now).OneAtATime(way))
}
