package faults

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// This file has the rules of a repository whose checks have inputs, and the audit of its proofs.

const (
	// Only ci runs on pull requests, and nothing fails it, so a bad head gets as far as the queue.
	inputRules = "queue: [ci, api, web], pull_request: [ci], inert: [docs/**], " +
		"inputs: {ci: [change-*, hotfix, lib/**], api: [api/**, lib/**], web: [web/**, lib/**]}"
	inertFolder = "docs/"
)

var inputChecks = []string{"ci", "api", "web"}

// reads is inputRules, said again by hand.
func reads(check, file string) bool {
	switch folder, _, nested := strings.Cut(file, "/"); {
	case !nested && (strings.HasPrefix(file, "change-") || file == "hotfix"):
		return check == "ci"
	case nested && (folder == "api" || folder == "web"):
		return check == folder
	default:
		return !strings.HasPrefix(file, inertFolder)
	}
}

func toldToSkip(ref, check string) bool { return strings.Contains(ref, "--skip-"+check+"--") }

// needsNoRun reports whether a candidate's branch is one that does not start CI.
func needsNoRun(ref string) bool { return strings.HasPrefix(ref, "refs/heads/submit-queue-proved/") }

func (b *books) sameInputs(check, one, other string) bool {
	return !b.diff(one, other).touches(func(file string) bool { return reads(check, file) })
}

// handedOver gives the bot's push of a commit as a candidate for a branch, or the zero act.
func (b *books) handedOver(commit, branch string) act {
	return b.chronicle.acts.of(moved).forHead(commit).where(func(a act) bool {
		return a.byBot && isCandidate(a.text) && queueOf(a.text) == branch
	}).last()
}

// checkProved holds each check of a landing to the inputs of the tip before it or to a proof, and the
// receipts to saying which. It gives the order of the last thing that the candidate had to wait for.
func (b *books) checkProved(m move, tested string) (green int) {
	green = b.handedOver(tested, m.branch).order
	first, tip := b.beginning(m, tested)
	for _, check := range inputChecks {
		unchanged, proofs := b.sameInputs(check, tip, tested), b.proofs(check, tested, first)
		if !unchanged && len(proofs) == 0 {
			b.add(onlyTested, m.Merge, "%s changes what %s reads, and nothing proves it", m, check)
		}
		if own := proofs.forHead(tested); len(own) > 0 {
			green = max(green, own[0].order)
		}
		for _, p := range m.parts {
			for _, receipt := range p.pull.thread.with("Landed: " + p.after) {
				if how, holds := claim(receipt.Body, check, tested, unchanged, proofs); holds {
					b.saw("checks at a landing: %s", how)
				} else {
					b.add(truthful, p.pull.Number, "it is not true that %s %s: %q", check, how, receipt.Body)
				}
			}
		}
	}
	return green
}

// beginning gives the first move of a landing, and the commit that its candidate stood on. The merge
// API cannot pin that commit; checkBase and checkBatches see to that.
func (b *books) beginning(m move, tested string) (first move, tip string) {
	if m.Merge == 0 {
		return m, m.Old
	}
	first = b.merges[slices.IndexFunc(b.merges, func(merge move) bool {
		named, _ := b.receipt(merge)
		return named == tested
	})]
	for _, p := range b.numbered(first.Merge).ran {
		if b.Contains(b.repo, tested, p.after) {
			return first, p.before
		}
	}
	return first, first.Old
}

// proofs gives the successes that stood for a check on a commit when its landing began.
func (b *books) proofs(check, tested string, m move) acts {
	results := b.chronicle.acts.before(m.order).of(ended).where(func(a act) bool {
		return a.check == check && (a.head == tested || b.reuses && b.sameInputs(check, a.head, tested))
	})
	return results.saying("success").where(func(success act) bool {
		undone := slices.ContainsFunc(results.after(success.order).saying("failure"), func(failure act) bool {
			return success.head != tested && b.handedOver(failure.head, m.branch).byBot && b.wasRead(failure, m)
		})
		if push := b.handedOver(success.head, m.branch); push.byBot {
			return !undone && !toldToSkip(push.text, check)
		}
		return !undone && b.testedItsHead(success, m)
	})
}

// wasRead reports whether the server had read a result when it decided on a move. It does not go back
// to a candidate that it is done with.
func (b *books) wasRead(result act, m move) (read bool) {
	decided, asked := b.decidedAfter(m), false
	for _, c := range b.chronicle.calls {
		switch statuses := strings.HasSuffix(c.path, "/statuses"); {
		case c.at.Before(result.seen) || c.at.After(decided) || !strings.Contains(c.path, result.head):
		case c.status >= http.StatusBadRequest:
			return false
		case statuses && c.status == 0:
			asked = true
		case statuses:
			read = asked
		}
	}
	return read
}

// testedItsHead reports whether a success on a pull request's head was for that head's own inputs, for
// this branch, and with secrets. CI may test a merge with the base of that moment.
func (b *books) testedItsHead(success act, m move) bool {
	d := b.find(func(d *dossier) bool { return len(d.acts.forHead(success.head)) > 0 })
	if d == nil || d.acts[0].who == "outsider" || len(d.acts.before(m.order).after(success.order).of(retargeted)) > 0 {
		return false
	}
	for c := b.lookup(b.tipAt(m.branch, success.order)); !b.Contains(b.repo, success.head, c.SHA); c = b.lookup(c.Parents[0]) {
		if !b.sameInputs(success.check, c.Parents[0], c.SHA) {
			return false
		}
	}
	return true
}

// claim finds what a receipt says of a check, and whether that is so.
func claim(receipt, check, tested string, unchanged bool, proofs acts) (how string, holds bool) {
	said := regexp.MustCompile("Not run: \\[?`" + check + "`\\S* (?:was not needed|had passed on the same inputs, on (\\w+), (\\w+))").FindStringSubmatch(receipt)
	switch {
	case said == nil:
		return "ran on the candidate", len(proofs.forHead(tested)) > 0 && strings.Contains(receipt, "`"+check+"`")
	case said[1] == "":
		return "was not needed", unchanged
	case said[2] == "candidate":
		return "had passed on an earlier candidate", len(proofs.forHead(said[1])) > 0
	default:
		return "had passed on a head", len(proofs.forHead(said[1])) > 0
	}
}
