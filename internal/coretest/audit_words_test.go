package coretest

import (
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

// A word is one thing that a person with the right to it said for or against going ahead. This file reads
// words from what people do by the manual's rules, and shares no code with the core.
type word struct {
	topic string
	// pull is 0 for a word about a branch, and base is "" for one about all branches.
	pull queue.Number
	base queue.Branch
	head queue.SHA
	stop bool
	// until is when a stop ends by itself, or zero.
	until time.Time

	text string
	at   time.Time
	// stored is when the server acknowledged its delivery, or zero.
	stored time.Time
	// label is the one that it changed, and erased says that someone has changed that back.
	label  string
	erased bool
}

// The topics, beside each required label and each head, base and state that a pull request has had.
const (
	writersHold = "a writer's hold"
	othersHold  = "a hold by someone without write access"
	freeze      = "freeze"
	blocker     = "merge blocker"
	exemption   = "a maintainer's critical fix"
	try         = "try"
	doNotMerge  = "do-not-merge"
)

var required = []string{"lgtm", "approved"}

func (w *word) String() string { return w.text + " at " + w.at.Format("15:04:05.000") }

// after reports whether w came in a later second than other. Within one, GitHub keeps no order.
func (w *word) after(other *word) bool { return w.at.Unix() > other.at.Unix() }

// speaker collects the words of one deed.
type speaker struct {
	*auditor
	p    *pull
	by   queue.Login
	text string
	said []*word
}

func (s *speaker) has(role queue.Role) bool { return s.github.roles[s.by] >= role }
func (s *speaker) isAuthor() bool           { return s.by == s.p.Author && s.by != bumper }

func (s *speaker) say(topic string, stop bool) *word {
	w := &word{topic: topic, stop: stop, at: s.now, text: s.text}
	if s.p != nil {
		w.pull, w.base, w.head = s.p.Number, s.p.Base, s.p.Head
	}
	s.said, s.words = append(s.said, w), append(s.words, w)
	return w
}

func (s *speaker) give(labels ...string) {
	for _, label := range labels {
		if s.has(queue.RoleWrite) && (label != "lgtm" || !s.isAuthor()) {
			s.say(label, false)
		}
	}
}

func (s *speaker) hold(on bool) {
	if s.has(queue.RoleWrite) {
		s.say(writersHold, on)
	}
	if !s.has(queue.RoleWrite) || !on {
		s.say(othersHold, on)
	}
}

func (a *auditor) labelled(p *pull, by queue.Login, label string, on bool) []*word {
	if label == requestLabel {
		return a.signed(p, by, label, on)
	}
	s := speaker{auditor: a, p: p, by: by, text: string(by) + "'s change of " + label}
	switch {
	case by == bot:
	case label == queue.LabelHold:
		s.hold(on)
	case label == doNotMerge:
		s.say(label, on)
	case label == queue.LabelCritical && (!on || s.has(queue.RoleMaintain)):
		s.say(exemption, !on)
	case slices.Contains(required, label) && on:
		s.give(label)
	case slices.Contains(required, label):
		s.say(label, true)
	}
	for _, w := range a.words {
		w.erased = w.erased || w.pull == p.Number && w.label == label
	}
	for _, w := range s.said {
		w.label = label
	}
	return s.said
}

func (a *auditor) said(p *pull, by queue.Login, text string) []*word {
	s := speaker{auditor: a, p: p, by: by}
	writer, maintainer := s.has(queue.RoleWrite), s.has(queue.RoleMaintain)
	for line := range strings.SplitSeq(text, "\n") {
		s.text = string(by) + "'s " + line
		switch {
		case a.byReviews && (line == "/queue" && writer || line == "/dequeue" && (writer || s.isAuthor())):
			s.say(requestTopic, line == "/dequeue")
		case line == "/lgtm":
			s.give("lgtm")
		case line == "/approve":
			s.give("approved")
		case line == "/queue":
			s.give(required...)
		case line == "/lgtm cancel" && (writer || s.isAuthor()):
			s.say("lgtm", true)
		case line == "/approve cancel" && writer:
			s.say("approved", true)
		case line == "/dequeue" && (writer || s.isAuthor()):
			s.say("lgtm", true)
			s.say("approved", true)
		case (line == "/hold" || line == "/unhold") && (writer || s.isAuthor()):
			s.hold(line == "/hold")
		case line == "/try" && writer:
			s.say(try, false)
		case line == "/priority critical" && (maintainer || writer && slices.ContainsFunc(a.on(p.Number, exemption), isLift)):
			s.say(exemption, false)
		case strings.HasPrefix(line, "/priority") && line != "/priority critical" && writer && p.State == queue.PullOpen: // or it is refused
			s.say(exemption, true)
		case (strings.HasPrefix(line, "/freeze") || line == "/unfreeze") && maintainer:
			w := s.say(freeze, line != "/unfreeze")
			if w.pull = 0; w.stop {
				if d, err := time.ParseDuration(strings.Fields(line)[1]); err == nil {
					w.until = a.now.Add(d)
				}
			}
		}
	}
	return s.said
}

// moved notes a new head, base or state, which stops all that rests on the old one.
func (a *auditor) moved(p *pull, from, to string) []*word {
	s := speaker{auditor: a, p: p, text: "the change from " + from + " to " + to}
	s.say(from, true)
	s.say(to, false)
	return s.said
}

func (a *auditor) blocked(on bool) []*word {
	s := speaker{auditor: a, text: "the merge blocker"}
	s.say(blocker, on)
	return s.said
}

func (a *auditor) stored(words []*word) {
	for _, w := range words {
		if w.stored.IsZero() {
			w.stored = a.now
		}
	}
}

// on gives the words on a topic of a pull request, oldest first.
func (a *auditor) on(n queue.Number, topic string) (words []*word) {
	for _, w := range a.words {
		if w.pull == n && w.topic == topic {
			words = append(words, w)
		}
	}
	return words
}

func (a *auditor) freezes(branch queue.Branch) []*word {
	return slices.DeleteFunc(a.on(0, freeze), func(w *word) bool { return w.base != branch })
}

// knowledge says which words the server answers for.
type knowledge func(*word) bool

func isStored(w *word) bool { return !w.stored.IsZero() }

func isLift(w *word) bool { return !w.stop }

// inForce gives a known stop that nothing can have lifted, whether the server has heard of that or not.
func (a *auditor) inForce(words []*word, known knowledge) *word {
	ends := func(w *word) bool { return !w.stop || !w.until.IsZero() && w.until.Before(a.now.Add(2*maxSkew)) }
	for _, stop := range words {
		if stop.stop && known(stop) && !slices.ContainsFunc(words, func(w *word) bool { return ends(w) && !stop.after(w) }) {
			return stop
		}
	}
	return nil
}

// mayStand reports whether there is a stop that no stored word has surely lifted.
func mayStand(words []*word) bool {
	return slices.ContainsFunc(words, func(stop *word) bool {
		return stop.stop && stop.until.IsZero() &&
			!slices.ContainsFunc(words, func(w *word) bool { return !w.stop && isStored(w) && w.after(stop) })
	})
}
