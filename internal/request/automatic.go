package request

import (
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// rereadAfter is the wait for GitHub's record of a push that it has announced.
const rereadAfter = 3 * time.Second

// syncPushers learns who has had a hand in a pull request that may ask for the queue by itself. Anyone
// can write any author into a commit, so only GitHub's record of the pushes can tell.
func (p pull) syncPushers() error {
	if p.Fork || !p.Conditions.Rules.Admission.Lists(string(p.Author)) || p.Pushers.Head == p.Head && p.Pushers.Base == p.Base {
		return nil
	}
	pushes, err := p.facts.PushesTo(p.HeadBranch)
	if err != nil {
		return err
	}
	if lags := len(pushes) == 0 || pushes[0].After != p.Head; lags && p.fx.Now.Sub(p.UpdatedAt) < p.facts.GitHubGrace {
		p.fx.WakeAt(p.fx.Now.Add(rereadAfter))
		return nil
	}
	log, err := p.facts.Log(p.Number)
	if err != nil {
		return err
	}
	p.Pushers = queue.Pushers{Head: p.Head, Base: p.Base, By: pushers(pushes, p.Head, log)}
	return nil
}

// pushers follows the pushes from a head back to its branch's creation, and adds whoever chose another
// base. At a gap it gives nobody.
func pushers(pushes []state.Push, head queue.SHA, log []queue.Activity) (people []queue.Login) {
	for _, push := range pushes {
		if push.After != head || head == "" {
			break
		}
		people, head = append(people, push.By), push.Before
	}
	for _, a := range log {
		if a.Kind == queue.ActivityRetargeted {
			people = append(people, a.By)
		}
	}
	if head != "" || slices.Contains(people, "") { // a deleted account has no login
		return nil
	}
	return slices.Compact(slices.Sorted(slices.Values(people)))
}
