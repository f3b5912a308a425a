package coretest

import (
	"maps"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// The topics where reviews admit. The last two are followed by the reviewer's login.
const (
	requestTopic   = "request"
	reviewTopic    = "review by "
	objectionTopic = "objection by "
)

var reviewers = []string{"reviewer", "editor"}

func (a *auditor) reviewed(p *pull, by queue.Login, head queue.SHA, verdict queue.ReviewState) []*word {
	s := speaker{auditor: a, p: p, by: by, text: string(by) + "'s review, " + string(verdict)}
	if s.has(queue.RoleWrite) && !s.isAuthor() && verdict != queue.ReviewCommented {
		s.say(reviewTopic+string(by), verdict != queue.ReviewApproved).head = head
		s.say(objectionTopic+string(by), verdict == queue.ReviewChangesRequested)
	}
	return s.said
}

func (a *auditor) demoted(login queue.Login) {
	for _, p := range a.github.pulls {
		s := speaker{auditor: a, p: p, text: string(login) + "'s loss of access"}
		s.say(reviewTopic+string(login), true)
		s.say(objectionTopic+string(login), false)
	}
}

// signed notes a change of the label that asks for the queue, or of auto-merge. That one has gone off
// shows only to a server that knew of its being on.
func (a *auditor) signed(p *pull, by queue.Login, sign string, on bool) []*word {
	s := speaker{auditor: a, p: p, by: by, text: string(by) + "'s change of " + sign}
	var knownOn bool
	for _, w := range a.on(p.Number, requestTopic) {
		if w.label == sign {
			knownOn, w.erased = !w.stop && !w.erased && isStored(w), true
		}
	}
	if by != bot && (!on || s.has(queue.RoleWrite)) {
		w := s.say(requestTopic, !on)
		w.label, w.erased = sign, !on && !knownOn
	}
	return s.said
}

// shows reports whether a step adds to its parent just what a head would.
func (a *auditor) shows(head queue.SHA, step *commit) bool {
	edit, conflicts := merge(step.parent, a.github.commits[head])
	return head == step.adds.Head || len(conflicts) == 0 && maps.Equal(step.parent.files.with(edit), step.files)
}

// automatic reports whether only the bot had a hand in a head, and it changes only good files.
func (a *auditor) automatic(branch queue.Branch, step *commit) bool {
	p := a.github.pull(step.adds.PR)
	return p.Author == bumper && branch == p.firstBase &&
		!slices.ContainsFunc(p.pushes[:p.pushOf(step.adds.Head)+1], func(push state.Push) bool { return push.By != bumper }) &&
		!slices.ContainsFunc(step.files.since(step.parent.files).names(), func(name string) bool { return !strings.HasPrefix(name, "good") })
}

// reviewsOf gives a reviewer's words, but for approvals of something else than a step brings.
func (a *auditor) reviewsOf(login string, branch queue.Branch, step *commit) []*word {
	return slices.DeleteFunc(a.on(step.adds.PR, reviewTopic+login), func(w *word) bool {
		return !w.stop && (w.base != branch || !a.shows(w.head, step))
	})
}

// unadmitted names what nobody ever gave for a step, or is "".
func (a *auditor) unadmitted(branch queue.Branch, step *commit) string {
	p := a.github.pull(step.adds.PR)
	// A request holds through the pushes of writers, and through those that change nothing.
	asked := func(w *word) bool {
		since := p.pushes[min(p.pushOf(w.head), p.pushOf(step.adds.Head))+1 : p.pushOf(step.adds.Head)+1]
		return isLift(w) && w.base == branch && !slices.ContainsFunc(since, func(push state.Push) bool {
			return p.Fork && push.By == p.Author && !a.github.commits[push.After].faithful && !a.shows(w.head, step)
		})
	}
	switch {
	case a.automatic(branch, step):
		return ""
	case !slices.ContainsFunc(reviewers, func(login string) bool { return slices.ContainsFunc(a.reviewsOf(login, branch, step), isLift) }):
		return "a review"
	case !slices.ContainsFunc(a.on(p.Number, requestTopic), asked):
		return "a request"
	default:
		return ""
	}
}

// admissionStop gives a withdrawal, an objection, or what ended the last review that stood. It may be nil.
func (a *auditor) admissionStop(branch queue.Branch, step *commit, known knowledge) (stop *word) {
	topics := []string{requestTopic}
	for _, login := range reviewers {
		topics = append(topics, objectionTopic+login)
	}
	for _, topic := range topics {
		if stop := a.inForce(a.on(step.adds.PR, topic), known); stop != nil {
			return stop
		}
	}
	if a.automatic(branch, step) {
		return nil
	}
	for _, login := range reviewers {
		if words := a.reviewsOf(login, branch, step); slices.ContainsFunc(words, isLift) {
			if stop = a.inForce(words, known); stop == nil {
				return nil
			}
		}
	}
	return stop
}

// surelyStands reports whether the server has stored a word for the present base, which came after all
// that could end it. A word that is bound to a head must be for the present one.
func (a *auditor) surelyStands(p *pull, topic string, ofHead bool) bool {
	ends := func(w *word) bool {
		_, isHead := a.github.commits[queue.SHA(w.topic)]
		return w.pull == p.Number && w.stop && (w.topic == topic || isHead && ofHead || a.github.branches[queue.Branch(w.topic)] != nil || w.topic == string(queue.PullOpen))
	}
	words := a.on(p.Number, topic)
	if topic != requestTopic && len(words) > 1 { // only the last review counts, and those of one second have no order
		if last := len(words) - 1; words[last].after(words[last-1]) {
			words = words[last:]
		} else {
			return false
		}
	}
	return !p.wasTold("had no effect") && !p.wasTold("no longer open") && slices.ContainsFunc(words, func(give *word) bool {
		return isLift(give) && isStored(give) && (!ofHead || give.head == p.Head) &&
			!slices.ContainsFunc(a.words, func(w *word) bool { return ends(w) && !give.after(w) })
	})
}
