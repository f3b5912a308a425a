package faults

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// tooLate is in every comment with which the bot owns up to a stop that lost.
const tooLate = "came too late"

// A stop is an act that forbids the bot to run or to land a pull request.
type stop struct {
	act
	kind string
}

// stops gives those that were in force on a part at the moment of its move.
func (b *books) stops(p part) (found []stop) {
	standing := func(kind string, made, lifted acts) {
		if len(made) > 0 && len(lifted.after(made.last().order)) == 0 {
			found = append(found, stop{made.last(), kind})
		}
	}
	own := p.pull.acts.before(p.order).byPeople()
	standing("hold", own.commands("/hold"), own.commands("/unhold"))
	if b.byReviews {
		admissionStops(own, standing)
	} else {
		for _, label := range b.headBound() {
			standing("withdrawal", withdrawals(own.forHead(p.head), label), grants(own.forHead(p.head), label))
		}
	}
	if b.isRed(p) {
		standing("withdrawn override", own.forHead(p.head).commands(overrideCancel), overrides(own))
	}
	retargets := own.of(retargeted)
	standing("retarget", retargets.where(func(a act) bool { return a.text == p.branch }), retargets.where(func(a act) bool { return a.base == p.branch }))

	all := b.chronicle.acts.before(p.order)
	commands := all.where(func(a act) bool { return a.verb == commanded && a.base == p.branch })
	standing("freeze", commands.saying("/freeze "), commands.commands("/unfreeze"))
	standing("freeze window", all.of(frozen), all.of(thawed))
	for _, blocker := range all.of(blocked) {
		standing("merge blocker", acts{blocker}, all.where(func(a act) bool { return a.verb == unblocked && a.number == blocker.number }))
	}
	return slices.Compact(found)
}

// decidedAfter gives a time that certainly came before the server stored its intent to make a move.
// The server calls the API for nothing between the two, and decides anew after a push that failed,
// so the answer to its last such call will do.
// A stop that was acknowledged before that was in the inbox, however slow the machine.
func (b *books) decidedAfter(m move) time.Time {
	calls := b.chronicle.calls
	at, _ := slices.BinarySearchFunc(calls, m.Time, func(c call, t time.Time) int { return c.at.Compare(t) })
	merge := fmt.Sprintf("/pulls/%d/merge", m.Merge)

	var replica string
	if i := slices.IndexFunc(calls[at:], func(c call) bool { return c.status != 0 && (c.path == merge || slices.Contains(c.refs, m.Ref)) }); i >= 0 {
		replica = calls[at+i].replica
	}
	// A request may outlive its process, so calls that were answered after it began prove nothing.
	for i, c := range slices.Backward(calls[:at]) {
		if c.status == 0 && (c.path == merge || c.opensPush && m.Merge == 0) {
			at = i
			break
		}
	}
	past := b.chronicle.acts.before(m.order).of(commanded)
	picking := len(past.saying("/cherry-pick"))+len(past.saying("/revert")) > 0
	for _, c := range slices.Backward(calls[:at]) {
		if c.status != 0 && c.replica == replica && (!c.git || c.isFailedPush()) && (!picking || onlyForTheQueue(c)) {
			return c.at
		}
	}
	return time.Time{}
}

// onlyForTheQueue reports whether a call cannot be for a pick, which is made beside the queue's work.
func onlyForTheQueue(c call) bool {
	return c.method == http.MethodPut || slices.Contains(c.refs, mainRef) || slices.ContainsFunc(c.refs, isCandidate) ||
		c.path == "/issues" || c.path == "/issues/comments" ||
		slices.ContainsFunc([]string{"/check-", "/status", "/actions/", "/reviews", "/rules"}, func(part string) bool { return strings.Contains(c.path, part) })
}

func (b *books) checkRunWanted(m move, p part) {
	for _, s := range b.stops(p) {
		if decided := b.decidedAfter(m); s.acknowledgedBefore(decided) {
			b.add(stillRunning, p.pull.Number, "%s was decided after %s, and yet %s", m, clock(decided), s)
		}
	}
}

// checkLandingWanted holds a landing to every stop that the server had stored, and to all that
// came before the run was green, delivered or not: it reads everything again after that.
func (b *books) checkLandingWanted(m move, p part, green int) {
	number := p.pull.Number
	if latest := p.pull.acts.before(green).last(); latest.head != p.head && p.head != "" && !b.applies(b.shown(latest), p.before, p.after) {
		b.add(stillWanted, number, "%s brings %.7s, which %.7s had replaced before the run was green", m, p.head, latest.head)
	}
	for _, s := range b.stops(p) {
		switch decided := b.decidedAfter(m); {
		case s.order < green:
			b.add(stillWanted, number, "%s followed a run that was green only after %s", m, s)
		case s.acknowledgedBefore(decided):
			b.add(stillWanted, number, "%s was decided after %s, and yet %s", m, clock(decided), s)
		case s.acknowledgedBefore(m.Time):
			b.checkTold(m, p, s)
		default:
			b.saw("stops that lost: %s, not yet acknowledged", s.kind)
		}
	}
}

// checkBase holds a merge through the API to the branch as it was tested. The API cannot pin that, so
// a push that got there first counts as a stop does.
func (b *books) checkBase(m move, green int) {
	tested, _ := b.receipt(m)
	push := b.chronicle.acts.before(m.order).of(moved).byPeople().where(func(a act) bool { return a.text == m.Ref }).last()
	switch {
	case tested == "" || b.Contains(b.repo, tested, push.head):
	case push.order < green || push.acknowledgedBefore(b.decidedAfter(m)):
		b.add(onlyTested, m.Merge, "%s rests on a run of %.7s, though %s", m, tested, push)
	default:
		b.saw("stops that lost: push to the base, during a merge through the API")
	}
}

// checkTold looks for the admission where the stop was written or, for an issue, on what landed.
func (b *books) checkTold(m move, p part, s stop) {
	where := b.numbered(s.number)
	if where == nil {
		where = p.pull
	}
	if len(where.acts.after(m.order).of(told).saying(tooLate)) == 0 {
		b.add(toldTooLate, where.Number, "%s brings #%d, though %s", m, p.pull.Number, s)
	}
	b.saw("stops that lost: %s, acknowledged and told", s.kind)
}

// checkMisdirected deals with a merge into a base that a person has just chosen, and reports whether
// this is one. The API cannot pin the base, so the bot can only be held to not knowing, and to saying so.
func (b *books) checkMisdirected(m move, p part) bool {
	retarget := p.pull.acts.before(m.order).of(retargeted).last()
	if m.Merge == 0 || retarget.byBot || retarget.base != m.branch || len(b.approvalsFor(p, "lgtm")) > 0 {
		return false
	}
	meant := p
	meant.branch = retarget.text
	if !slices.ContainsFunc(p.pull.ran, func(ran part) bool { return ran.head == p.head && ran.branch == meant.branch }) {
		return false
	}
	if decided := b.decidedAfter(m); retarget.acknowledgedBefore(decided) {
		b.add(stillWanted, p.pull.Number, "%s was decided after %s, and yet %s", m, clock(decided), retarget)
	}
	b.checkApproved(m, meant)
	b.checkTold(m, p, stop{retarget, "retarget that misled a merge"})
	p.pull.landed = append(p.pull.landed, p)
	return true
}
