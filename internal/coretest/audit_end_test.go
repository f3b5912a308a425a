package coretest

import (
	"path"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// atRest checks a world in which all works again and nothing more is due: each pull request has landed,
// or its check gives a reason that is true.
func (a *auditor) atRest(check func(queue.Number) message.Status) {
	for name := range a.github.branches {
		_, rest, _ := strings.Cut(string(name), "/")
		if branch := queue.Branch(path.Dir(rest)); state.IsCandidateBranch(name) && !a.mayBeFrozen(branch) {
			a.fail(nothingStalls, "the branch of a candidate for %s is left", branch)
		}
	}
	for _, l := range a.landings {
		p := a.github.pull(l.PR)
		switch strayed := p.wasTold("neither approved nor tested"); {
		case l.overtook != nil && !a.toldTooLate(p):
			a.fail(stopMeansStop, "nobody is told that %s came too late for %s", l.overtook, p)
		case !strayed && !p.wasTold("Approved head: "+string(l.Head)):
			a.fail(nothingStalls, "%s has no receipt for %s", p, l.Head)
		}
	}
	for _, p := range a.github.pulls {
		if p.State == queue.PullOpen {
			a.explained(p, check(p.Number))
		}
	}
}

// toldTooLate also looks at the answers to freezes, which name what they came too late for.
func (a *auditor) toldTooLate(p *pull) bool {
	return p.wasTold("came too late") ||
		slices.ContainsFunc(a.github.pulls, func(other *pull) bool { return other.wasTold("came too late for", p.String()) })
}

func (p *pull) wasTold(parts ...string) bool {
	return slices.ContainsFunc(p.told, func(text string) bool { return containsAll(text, parts) })
}

func containsAll(text string, parts []string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}

func (a *auditor) explained(p *pull, status message.Status) {
	reasons := slices.Concat(status.Reasons, status.Notes)
	if len(reasons) == 0 {
		a.fail(nothingStalls, "%s is open with no reason: %q", p, status.Title)
	}
	for _, r := range reasons {
		if !a.isTrue(p, r) {
			a.fail(nothingStalls, "%s is said to wait for this, which is not so: %s: %s", p, r.Kind, r.Text)
		}
	}
}

func (a *auditor) isTrue(p *pull, r message.Reason) bool {
	_, conflicts := merge(a.github.branches[p.Base], a.github.commits[p.Head])
	if r.Kind == "not_followed" && a.byReviews {
		r.Kind = string(queue.BlockedUnreviewed)
	}
	switch queue.BlockerKind(r.Kind) {
	case "not_followed":
		if a.byReviews {
			return a.isTrue(p, message.Reason{Kind: string(queue.BlockedUnreviewed)})
		}
		fallthrough
	case queue.BlockedMissingLabel:
		return slices.ContainsFunc(required, func(label string) bool { return !p.HasLabel(label) && !a.surelyGiven(p, label) })
	case queue.BlockedUnreviewed:
		return !slices.ContainsFunc(reviewers, func(login string) bool { return a.surelyStands(p, reviewTopic+login, true) })
	case queue.BlockedUnrequested:
		return !a.surelyStands(p, requestTopic, p.Fork)
	case queue.BlockedChangesRequested:
		return slices.ContainsFunc(p.reviews, func(r queue.Review) bool { return r.State == queue.ReviewChangesRequested })
	case queue.BlockedNotAutomatic:
		return p.Author == bumper
	case queue.BlockedHold:
		return p.HasLabel(queue.LabelHold) && a.mayBeHeld(p)
	case queue.BlockedConflict:
		return len(conflicts) > 0
	case queue.EjectedFailed, queue.EjectedRefused:
		return p.wasTold(string(p.Head) + " was ejected")
	case "frozen", "awaits_probe", "broken", "unverified", queue.BlockedRival, queue.FaultCancelled, queue.FaultNotStarted: // nothing runs in a freeze, so these last
		return a.mayBeFrozen(p.Base)
	default:
		return false
	}
}

// mayBeHeld allows for a release that was refused, and for a label of the server's that crossed a
// release by hand: it errs towards holding.
func (a *auditor) mayBeHeld(p *pull) bool {
	log := slices.DeleteFunc(slices.Clone(p.log), func(a queue.Activity) bool { return a.Label != queue.LabelHold })
	crossed := len(log) > 1 && log[len(log)-1].By == bot && log[len(log)-2].By != bot
	return crossed || p.wasTold("the hold is not yours") || mayStand(a.on(p.Number, writersHold)) || mayStand(a.on(p.Number, othersHold))
}

func (a *auditor) mayBeFrozen(branch queue.Branch) bool {
	return mayStand(a.freezes(branch)) || len(a.github.blockers) > 0
}

// surelyGiven reports whether the server has stored an approval of the present head and base that came
// after all that could end one, and has not answered that it must be given again.
func (a *auditor) surelyGiven(p *pull, label string) bool {
	ends := func(w *word) bool {
		return w.pull == p.Number && w.stop && !slices.Contains([]string{writersHold, othersHold, exemption, doNotMerge}, w.topic) &&
			(w.topic == label || !slices.Contains(required, w.topic))
	}
	return !p.wasTold("had no effect") && !p.wasTold("no longer open") && slices.ContainsFunc(a.on(p.Number, label), func(give *word) bool {
		return !give.stop && isStored(give) && !slices.ContainsFunc(a.words, func(w *word) bool { return ends(w) && !give.after(w) })
	})
}
