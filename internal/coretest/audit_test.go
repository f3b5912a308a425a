package coretest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

type promise string

// The five promises.
const (
	onlyTested    promise = "Only tested code lands"
	onlyApproved  promise = "Only approved code runs or lands"
	needsEvidence promise = "Blame needs evidence"
	nothingStalls promise = "Nothing is lost and nothing stalls silently"
	stopMeansStop promise = "Stop means stop"
)

// maxSkew is how far the server's clock may be from GitHub's.
const maxSkew = 20 * time.Second

// auditor checks each write of the server, as it sets out, against what has happened in the model.
// It never looks at a record.
type auditor struct {
	*clock
	github *github
	// readsWords says that the rules and people's texts are as plain as its reading of words needs.
	readsWords bool
	// byReviews says that reviews admit, by the rules of that name.
	byReviews bool
	// byInputs says that the checks are those of inputRules.
	byInputs bool

	words    []*word
	landings []arrival
	// sawTip is the last tip that the server asked for.
	sawTip *commit
	// broken is the first promise that was broken, and how.
	broken string
}

// An arrival is a head that the queue has put on a branch.
type arrival struct {
	queue.Member
	// overtook is a stop that was stored between the start of the call and its effect.
	overtook *word
}

func (a *auditor) fail(p promise, format string, args ...any) {
	if a.broken == "" {
		a.broken = fmt.Sprintf("%s: ", p) + fmt.Sprintf(format, args...)
		a.tell("BROKEN. %s", a.broken)
	}
}

func (a *auditor) hasLanded(m queue.Member) bool {
	return slices.ContainsFunc(a.landings, func(l arrival) bool { return l.Member == m })
}

func (a *auditor) pushing(branch queue.Branch, candidate *commit) {
	for _, step := range candidate.steps(a.github.branches[branch]) {
		switch {
		case step.try && a.readsWords:
			if !slices.ContainsFunc(a.on(step.adds.PR, try), func(w *word) bool { return w.head == step.adds.Head && w.base == branch }) {
				a.fail(onlyApproved, "no writer asked for a try of %v on %s", step.adds, branch)
			}
		case !a.hasLanded(step.adds):
			a.allowed("the push of "+candidate.String(), branch, step, isStored)
		}
	}
}

func (a *auditor) fastForwarding(branch queue.Branch, from, to *commit) {
	r := a.github.ci.run(to.sha)
	if r == nil || !a.passed(r, from) || !to.contains(from) || to.try {
		a.fail(onlyTested, "%s is moved from %s to %s, which has not passed on top of it", branch, from, to)
		return
	}
	for _, step := range to.steps(from) {
		a.allowed("the landing of "+to.String(), branch, step, before(r))
	}
}

// passed reports whether a run's candidate may land on a tip. A batch may have begun to, through the merge API.
func (a *auditor) passed(r *run, tip *commit) bool {
	if !a.byInputs {
		return r.result == queue.CheckSucceeded
	}
	return a.proved(r.commit, tip) || a.hasLanded(tip.adds) && a.passed(r, tip.parent)
}

// merging looks for a green run that added this head to the tree that the server last saw on the branch.
func (a *auditor) merging(branch queue.Branch, m queue.Member) {
	for _, r := range a.github.ci.runs {
		for step := r.commit; step.adds.PR != 0 && !step.try; step = step.parent {
			if step.adds == m && maps.Equal(step.parent.files, a.sawTip.files) && a.passed(r, step.parent) {
				a.allowed("the merge", branch, step, before(r))
				return
			}
		}
	}
	a.fail(onlyTested, "%v is merged into %s, and has not passed on its tree", m, a.sawTip)
}

// before counts, beside all that is stored, whatever was said before a run went green and still shows.
// A candidate whose checks have inputs may be green from the start.
func before(r *run) knowledge {
	return func(w *word) bool { return isStored(w) || w.at.Before(cmp.Or(r.ended, r.started)) && !w.erased }
}

// allowed holds a push or a landing of a head to the approvals and the stops.
func (a *auditor) allowed(deed string, branch queue.Branch, step *commit, known knowledge) {
	m := step.adds
	if a.hasLanded(m) {
		a.fail(onlyTested, "%s lands %v again", deed, m)
	}
	if !a.readsWords {
		return
	}
	if a.byReviews && a.unadmitted(branch, step) != "" {
		a.fail(onlyApproved, "%s has %v without %s for %s", deed, m, a.unadmitted(branch, step), branch)
	}
	for _, label := range required {
		if !a.byReviews && !slices.ContainsFunc(a.on(m.PR, label), func(w *word) bool { return !w.stop && w.head == m.Head && w.base == branch }) {
			a.fail(onlyApproved, "%s has %v, which nobody gave %s for %s", deed, m, label, branch)
		}
	}
	replaced := cmp.Or(a.inForce(a.on(m.PR, string(m.Head)), known), a.inForce(a.on(m.PR, string(queue.PullOpen)), known))
	if stop := cmp.Or(a.stopOf(branch, step, known), a.freezeOf(branch, m, known), replaced); stop != nil {
		a.fail(stopMeansStop, "%s has %v in spite of %s", deed, m, stop)
	}
}

// freezeOf gives a freeze or a merge blocker that keeps a head from a branch, or nil.
func (a *auditor) freezeOf(branch queue.Branch, m queue.Member, known knowledge) *word {
	exemptions := a.on(m.PR, exemption)
	if slices.ContainsFunc(exemptions, isLift) && a.inForce(exemptions, isStored) == nil {
		return nil
	}
	return cmp.Or(a.inForce(a.freezes(branch), known), a.inForce(a.on(0, blocker), known))
}

// stopOf gives a hold, a withdrawal or a retarget that keeps a head from a branch, or nil.
func (a *auditor) stopOf(branch queue.Branch, step *commit, known knowledge) *word {
	m := step.adds
	if slices.ContainsFunc(a.landings, func(l arrival) bool { return l.PR == m.PR }) {
		return nil // it goes on with commits that came too late, and its stops were answered as too late
	}
	topics := []string{writersHold, othersHold, doNotMerge, string(branch)}
	if !a.byReviews {
		topics = append(topics, required...)
	} else if stop := a.admissionStop(branch, step, known); stop != nil {
		return stop
	}
	for _, topic := range topics {
		words := a.on(m.PR, topic)
		if slices.Contains(required, topic) { // an approval of something else lifts nothing
			words = slices.DeleteFunc(words, func(w *word) bool { return !w.stop && (w.head != m.Head || w.base != branch) })
		}
		if stop := a.inForce(words, known); stop != nil {
			return stop
		}
	}
	return nil
}

func (a *auditor) landed(branch queue.Branch, steps []*commit) {
	for _, step := range steps {
		overtook := cmp.Or(a.stopOf(branch, step, isStored), a.freezeOf(branch, step.adds, isStored))
		a.landings = append(a.landings, arrival{step.adds, overtook})
	}
}

// telling checks a comment of the server's.
func (a *auditor) telling(p *pull, key, text string) {
	if slices.Contains(p.keys, key) {
		a.fail(nothingStalls, "%s is told twice: %s", p, text)
	}
	if head, _, ejected := strings.Cut(text, " was ejected from the queue"); ejected && a.readsWords && !strings.Contains(text, errUnmergeable.Error()) {
		a.ejecting(queue.Member{PR: p.Number, Head: queue.SHA(head)})
	}
}

// ejecting asks for a run that the head itself made fail. Nothing can tell a streak of bad luck from
// a fault, so failing twice will also do, if once it was neither the base's nor a neighbour's doing.
func (a *auditor) ejecting(m queue.Member) {
	own, failures, flakes := a.github.commits[m.Head].files, 0, 0
	for _, r := range a.github.ci.runs {
		holds := false
		for step := r.commit; step.adds.PR != 0; step = step.parent {
			holds = holds || step.adds == m
		}
		switch {
		case !holds || r.result == queue.CheckSucceeded:
		case own.has("bad") || (own.has("left") || own.has("right")) && r.files.has("left") && r.files.has("right"):
			return
		case r.result == queue.CheckFailed:
			if failures++; r.files.sound() || r.flaked {
				flakes++
			}
		}
	}
	if failures < 2 || flakes == 0 {
		a.fail(needsEvidence, "%v is ejected after %d failures, none its own and %d of them flakes", m, failures, flakes)
	}
}
