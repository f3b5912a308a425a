package faults

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// A chronicle is all that has happened in one repository.
type chronicle struct {
	acts   acts
	calls  []call
	checks []check
}

// A verb is a kind of act. The comments say what the act's text is.
type verb string

const (
	opened     verb = "opened" // the head branch
	pushed     verb = "pushed"
	retargeted verb = "retargeted" // the former base
	shut       verb = "closed"
	labelled   verb = "labelled"             // the label
	unlabelled verb = "unlabelled"           // the label
	reviewed   verb = "approved in a review" // the head that it names
	objected   verb = "requested changes"
	dismissed  verb = "dismissed a review"
	commanded  verb = "commanded" // one line of a comment, a review or a comment on the diff
	told       verb = "told"      // the bot's comment
	blocked    verb = "opened a merge blocker"
	unblocked  verb = "closed a merge blocker"
	frozen     verb = "opened a freeze window in the organization's rules"
	thawed     verb = "closed that window"
	moved      verb = "moved"  // the ref
	judged     verb = "judged" // CI's verdict on the head
	ended      verb = "ended"  // one check's result on the head
)

// An act is something that GitHub announced. Its own records would not do: they go by the second,
// and do not say which head a label or a comment was for.
type act struct {
	// order is its place in the chronicle, which is the order in which GitHub did things.
	order int
	verb  verb
	who   string
	byBot bool
	text  string
	// check names the one that has ended.
	check string
	// number is the pull request or the issue. Head and base are as the act left them.
	number     int
	head, base string
	// seen is a little after it happened. Acknowledged is when the server first answered its
	// delivery with success, and zero until then.
	seen, acknowledged time.Time
}

func (a act) acknowledgedBefore(t time.Time) bool {
	return !a.acknowledged.IsZero() && a.acknowledged.Before(t)
}

func (a act) String() string {
	text, _, _ := strings.Cut(a.text, "\n")
	s := fmt.Sprintf("%s %s %.150q on #%d (%.7s into %s)", a.who, a.verb, text, a.number, a.head, a.base)
	if a.verb == moved || a.verb == judged {
		s = fmt.Sprintf("%s %s %s: %.7s", a.who, a.verb, text, a.head)
	}
	if a.verb == ended {
		s = fmt.Sprintf("%s ended in %s: %.7s", a.check, a.text, a.head)
	}
	if a.acknowledged.IsZero() {
		return s + ", never acknowledged"
	}
	return s + ", acknowledged at " + clock(a.acknowledged)
}

func clock(t time.Time) string { return t.Format("15:04:05.000") }

// acts are in their order.
type acts []act

func (all acts) where(match func(act) bool) (found acts) {
	for _, a := range all {
		if match(a) {
			found = append(found, a)
		}
	}
	return found
}

func (all acts) of(verbs ...verb) acts {
	return all.where(func(a act) bool { return slices.Contains(verbs, a.verb) })
}

func (all acts) byPeople() acts { return all.where(func(a act) bool { return !a.byBot }) }

func (all acts) forHead(head string) acts {
	return all.where(func(a act) bool { return a.head == head })
}

func (all acts) saying(text string) acts {
	return all.where(func(a act) bool { return strings.Contains(a.text, text) })
}

// commands gives the commands with this whole text.
func (all acts) commands(line string) acts {
	return all.where(func(a act) bool { return a.verb == commanded && a.text == line })
}

func (all acts) before(order int) acts { return all[:all.place(order)] }
func (all acts) after(order int) acts  { return all[all.place(order+1):] }

func (all acts) place(order int) int {
	i, _ := slices.BinarySearchFunc(all, order, func(a act, order int) int { return a.order - order })
	return i
}

// last gives the zero act if there is none.
func (all acts) last() act {
	if len(all) == 0 {
		return act{}
	}
	return all[len(all)-1]
}

// A call is one of the bot's requests. It is noted as it begins, and again as it is answered.
type call struct {
	at           time.Time
	method, path string // within the repository
	git          bool
	// opensPush says that it is git's request for the refs, with which a push begins.
	opensPush bool
	refs      []string
	// The status is 0 as it begins, when the replica is not known either.
	status  int
	replica string
}

func (c call) isFailedPush() bool {
	return (c.opensPush || len(c.refs) > 0) && c.status >= http.StatusBadRequest
}

func (c call) String() string {
	s := strings.Join(append([]string{c.method, c.path}, c.refs...), " ")
	if c.status == 0 {
		return s + " begins"
	}
	return fmt.Sprintf("%s is answered with %d %s", s, c.status, c.replica)
}

// A check is what the bot's check on a head was made to say.
type check struct {
	at                   time.Time
	head, title, summary string
}

// A timeline is some of a chronicle in words, for whoever has to explain a violation.
type timeline []string

func (t *timeline) add(at time.Time, what any) { *t = append(*t, fmt.Sprint(clock(at), " ", what)) }

func (t timeline) String() string { return strings.Join(slices.Sorted(slices.Values(t)), "\n") }

// whole tells all of a chronicle.
func (c chronicle) whole() (t timeline) {
	for _, a := range c.acts {
		t.add(a.seen, a)
	}
	for _, call := range c.calls {
		t.add(call.at, call)
	}
	for _, check := range c.checks {
		t.add(check.at, fmt.Sprintf("the check on %.7s says %q", check.head, check.title))
	}
	return t
}

// about tells what happened to one pull request.
func (c chronicle) about(number int) timeline {
	own := c.acts.where(func(a act) bool { return a.number == number })
	checks := slices.DeleteFunc(slices.Clone(c.checks), func(c check) bool { return len(own.forHead(c.head)) == 0 })
	return chronicle{acts: own, checks: checks}.whole()
}
