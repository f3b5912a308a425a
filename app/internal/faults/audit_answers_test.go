package faults

import (
	"regexp"
	"slices"
	"strings"
)

// checkMerged holds a good, approved head to have merged once. A pull request that is pushed to
// just as it lands stays open, and its new head merges too.
func (b *books) checkMerged(d *dossier) {
	head := d.Head.SHA
	for _, p := range d.landed {
		if times := len(d.landings(p.head, p.branch)); times > 1 {
			b.add(mergedOnce, d.Number, "%.7s merged %d times", p.head, times)
			return
		}
	}
	switch landings := d.landings(head, d.Base.Ref); {
	case len(landings) == 1:
		// GitHub cannot know of a squash or a rebase that was pushed.
		if d.State == "open" || d.MergedAt == nil && landings[0].method == "merge" {
			b.add(mergedOnce, d.Number, "it landed but does not show as merged")
		}
	case len(d.landed) == 0 && d.acts.of(shut).last().byBot:
		b.add(mergedOnce, d.Number, "the bot closed it, though it never landed")
	case len(d.acts.of(shut).byPeople()) == 0 && !b.isBad(head) && b.wanted(d):
		b.add(mergedOnce, d.Number, "it has not merged; its check says %q", b.lastCheck(head).summary)
	}
}

// wanted reports whether a pull request's present head has been approved, and nothing stops it.
func (b *books) wanted(d *dossier) bool {
	now := part{pull: d, head: d.Head.SHA, branch: d.Base.Ref, order: len(b.chronicle.acts)}
	approved := !slices.ContainsFunc(b.headBound(), func(label string) bool { return len(b.approvalsFor(now, label)) == 0 })
	return approved && !b.unexcused(now) && len(b.stops(now)) == 0
}

func (b *books) lastCheck(head string) check {
	for _, c := range slices.Backward(b.chronicle.checks) {
		if c.head == head {
			return c
		}
	}
	return check{}
}

// checkStanding holds what the bot last said of a pull request to what became of it.
func (b *books) checkStanding(d *dossier) {
	for _, p := range d.landed {
		if len(d.thread.with("Landed: "+p.after))+len(d.thread.with(tooLate).with(p.after)) == 0 {
			b.add(truthful, d.Number, "it landed as %.7s, and no receipt says so", p.after)
		}
	}
	if receipts := len(d.thread.with("Landed: ")); receipts > len(d.landed) {
		b.add(truthful, d.Number, "it landed %d times, and has %d receipts", len(d.landed), receipts)
	}
	title := b.lastCheck(d.Head.SHA).title
	if title == "Merged by hand" || d.State != "open" && strings.HasPrefix(title, "Queued") || len(d.landed) == 0 && (title == "Merged" || title == "Landing") {
		b.add(truthful, d.Number, "it is %s and landed %d times, and its check says %q", d.State, len(d.landed), title)
	}
}

func (b *books) checkCommands(d *dossier) {
	accepted := map[string]int{}
	for _, c := range d.thread {
		if c.User.Login == b.BotLogin() || !strings.HasPrefix(c.Body, "/") {
			continue
		}
		switch replies := len(d.thread.repliesTo(c.ID)); {
		case !d.thread.answered(c.ID), replies > 1, replies == 0 && c.Body == "/status":
			b.add(obeyedOnce, d.Number, "%q has %d reactions and %d replies", c.Body, c.Reactions.Count, replies)
		// A try that cannot start, as under rules that are broken for a moment, has its result as the reply.
		case replies == len(d.thread.repliesTo(c.ID).with("The try run")):
			accepted[c.Body]++
		}
	}
	assignments := slices.DeleteFunc(list[struct{ Event string }](b.hub, b.pull(d.Number).issue("/events")),
		func(e struct{ Event string }) bool { return e.Event != "assigned" })
	// A hold in a review or on the diff is not in the thread, and one that lost may have no effect.
	holds := len(d.acts.of(labelled).saying(holdLabel))
	if elsewhere := len(d.acts.commands("/hold")) - len(d.thread.where(func(c comment) bool { return c.Body == "/hold" })); elsewhere > 0 || len(d.thread.with(tooLate)) > 0 {
		accepted["/hold"] = min(accepted["/hold"]+elsewhere, holds)
	}
	for command, effects := range map[string]int{
		"/try": len(d.thread.with("The try run")), "/assign": len(assignments), "/hold": holds, "/unhold": len(d.acts.of(unlabelled).saying(holdLabel)),
	} {
		if effects != accepted[command] {
			b.add(obeyedOnce, d.Number, "%s was given %d times, and took effect %d times", command, accepted[command], effects)
		}
	}
	// A run that was going when the head was ejected may still pass, and land it.
	for _, retry := range d.acts.forHead(d.Head.SHA).commands("/retry") {
		turn := slices.ContainsFunc(slices.Concat(d.ran, d.landed), func(p part) bool { return p.order > retry.order })
		if accepted["/retry"] > 0 && !turn && len(d.acts.of(shut).byPeople()) == 0 {
			b.add(obeyedOnce, d.Number, "it had no turn after its /retry")
		}
	}
}

var hiddenKey = regexp.MustCompile(`<!-- submit-queue \S+ -->`)

// checkComments goes by what a reader sees. Only replies to different comments may read alike, and
// the ejections of a head that was let in again between them.
func (b *books) checkComments(d *dossier) {
	type saying struct {
		text    string
		replyTo int64
	}
	said := map[saying]int{}
	for _, c := range d.thread {
		if c.User.Login != b.BotLogin() {
			continue
		}
		s := saying{text: hiddenKey.ReplaceAllString(c.Body, "")}
		for _, asked := range d.thread {
			if len(thread{c}.repliesTo(asked.ID)) > 0 {
				s.replyTo = asked.ID
			}
		}
		allowed := 1
		if head, _, ok := strings.Cut(s.text, " was ejected"); ok {
			allowed = max(allowed, b.turns(d, head))
		}
		if said[s]++; said[s] > allowed {
			b.add(saidOnce, d.Number, "it was told twice: %q", s.text)
		}
	}
}
