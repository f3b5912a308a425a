package faults

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// checkTested holds a landing to a commit that stood as passed, and gives the order of its first pass.
func (b *books) checkTested(m move) (green int) {
	tested := m.New
	if m.Merge != 0 {
		tested, _ = b.receipt(m)
		b.merges = append(b.merges, m)
	}
	verdicts := b.chronicle.acts.of(judged).forHead(tested)
	switch {
	case m.Forced:
		b.add(onlyTested, 0, "%s was forced", m)
	case tested == "":
		b.add(onlyTested, m.Merge, "%s has no receipt", m)
	case !b.hasInputs && verdicts.before(m.order).last().text != "success":
		b.add(onlyTested, m.Merge, "%s came when %.7s did not stand as passed: %v", m, tested, verdicts)
	case m.Merge != 0 && !slices.ContainsFunc(b.numbered(m.Merge).ran, func(p part) bool { return b.Contains(b.repo, tested, p.after) }):
		b.add(onlyTested, m.Merge, "%s names %.7s, which did not hold it", m, tested)
	case b.hasInputs:
		return b.checkProved(m, tested)
	default:
		return verdicts.saying("success")[0].order
	}
	return m.order
}

// checkAlone holds a pull request that was to go alone by the time its run passed to a landing of its
// own, and to a run with nothing else that had yet to land.
func (b *books) checkAlone(m move, green int) {
	for _, p := range m.parts {
		if len(p.pull.acts.before(green).of(labelled).saying("queue/alone")) == 0 && !b.isRed(p) {
			continue
		}
		b.saw("landed: alone")
		shared := len(m.parts) > 1
		if m.Merge != 0 {
			tested, _ := b.receipt(m)
			shared = tested != "" && slices.ContainsFunc(b.dossiers, func(d *dossier) bool {
				return d != p.pull && len(d.thread.with("Tested commit: "+tested))+len(d.thread.with("needed no run: "+tested)) > 0
			})
		}
		if shared {
			b.add(obeyedOnce, p.pull.Number, "it was to go alone, and %s landed it on a run with others", m)
		}
	}
}

var testedCommit = regexp.MustCompile(`(?:Tested commit|Candidate that needed no run): (\w+)`)

// receipt gives the commit that was tested for a merge through the API, if the bot has named one,
// and whether it says that the batch stopped.
func (b *books) receipt(merge move) (tested string, interrupted bool) {
	for _, c := range b.numbered(merge.Merge).thread.with("Landed: " + merge.New) {
		if m := testedCommit.FindStringSubmatch(c.Body); m != nil {
			return m[1], strings.Contains(c.Body, "stopped landing halfway")
		}
	}
	return "", false
}

// checkBatches holds each batch that went through the merge API to the commit that its receipts
// name: it either ended with that one's tree or says that it stopped.
func (b *books) checkBatches() {
	unannounced := map[string]move{}
	for _, m := range b.merges {
		if tested, interrupted := b.receipt(m); interrupted {
			b.saw("landed: in a batch that stopped halfway")
		} else if tested != "" {
			unannounced[tested] = m
		}
	}
	for tested, last := range unannounced {
		if b.lookup(last.New).Tree != b.lookup(tested).Tree {
			b.add(onlyTested, last.Merge, "its batch ended at %.7s without the tree of %.7s, and nothing says so", last.New, tested)
		}
	}
}

func (b *books) isBad(head string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(b.tree(head))), isBad)
}

// checkEjections holds each ejection to a head that can fail and to a run that did, and each /retry
// to one more turn. A head may also be unfit for a rebase.
func (b *books) checkEjections(d *dossier) {
	for _, ejection := range d.acts.of(told).saying(" was ejected") {
		head, _, _ := strings.Cut(ejection.text, " ")
		if strings.HasPrefix(head, "@") { // the answer to a /status
			continue
		}
		look := d.acts.before(ejection.order).forHead(head).byPeople().last()
		// Once the queue has retargeted it, its commits include those of a parent that landed as copies.
		retargeted := act{head: head, base: ejection.base, order: ejection.order}
		unfit := strings.Contains(ejection.text, "rebase") || strings.Contains(ejection.text, "already in the branch")
		switch {
		case look.head == "":
			b.add(fairBlame, d.Number, "%.7s was ejected, which nobody had put forward", head)
		case unfit && (b.mayNotReplay(d, look) || b.hasMerge(retargeted)):
		case !b.shown(look).touches(func(path string) bool { return isBad(path) || isFlaky(path) }):
			b.add(fairBlame, d.Number, "%.7s is good, and was told %q", head, ejection.text)
		case !b.failedBefore(d, ejection.order):
			b.add(fairBlame, d.Number, "%.7s was ejected before any run with it had failed", head)
		}
	}
	if turns, ejections := b.turns(d, d.Head.SHA), len(d.thread.with(d.Head.SHA+" was ejected")); ejections > turns {
		b.add(obeyedOnce, d.Number, "it was let in %d times, and ejected %d times", turns, ejections)
	}
}

// turns counts how often people let a head into the queue.
func (b *books) turns(d *dossier, head string) int {
	own := d.acts.forHead(head)
	approvals := len(grants(own, "lgtm")) + len(grants(own, "approved")) - len(b.headBound()) + 1
	if b.byReviews { // the first may date from an earlier head
		approvals = 1 + len(own.of(reviewed)) + len(requests(own))
	}
	return max(len(own.commands("/retry"))+approvals, 0)
}

// hasMerge reports whether a head has a merge among its commits.
func (b *books) hasMerge(a act) bool {
	commits, _ := b.Range(b.repo, b.tipAt(a.base, a.order), a.head)
	return slices.ContainsFunc(commits, func(sha string) bool { return len(b.lookup(sha).Parents) > 1 })
}

// mayNotReplay reports whether a head has a merge among its commits, or a commit of another pull
// request, as one does whose parent has been force-pushed from under it.
func (b *books) mayNotReplay(d *dossier, look act) bool {
	commits, _ := b.Range(b.repo, b.tipAt(look.base, look.order), look.head)
	return slices.ContainsFunc(commits, func(sha string) bool {
		commit := b.lookup(sha)
		return len(commit.Parents) > 1 || b.authors[gist(commit)] != d
	})
}

func (b *books) failedBefore(d *dossier, order int) bool {
	failures := b.chronicle.acts.before(order).of(judged).saying("failure")
	if b.hasInputs { // one check's failure counts before its workflow has ended
		failures = b.chronicle.acts.before(order).of(ended).saying("failure")
	}
	return slices.ContainsFunc(d.ran, func(p part) bool { return len(failures.forHead(b.chronicle.acts[p.order].head)) > 0 })
}
