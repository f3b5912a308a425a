package faults

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// A rule is something that the auditor holds the bot to.
type rule string

const (
	onlyTested   rule = "only tested code lands"
	onlyApproved rule = "only approved code runs"
	stillWanted  rule = "nothing lands once it is withdrawn or held"
	approvalKept rule = "no approval is lost"
	fairBlame    rule = "no good pull request is ejected"
	mergedOnce   rule = "every good pull request merges once"
	obeyedOnce   rule = "every command takes effect once"
	saidOnce     rule = "no comment is repeated"
	tidy         rule = "no candidate branch is left"
)

// violations says how each rule was broken.
type violations map[rule][]string

func (v violations) add(r rule, format string, args ...any) {
	v[r] = append(v[r], fmt.Sprintf(format, args...))
}

// An auditor judges the bot by the sandbox alone: it knows neither the server's records nor what
// the people meant to do.
type auditor struct{ *witness }

// newAuditor must be called before anything is approved or tested.
func newAuditor(h hub) *auditor { return &auditor{newWitness(h)} }

// audit checks every rule. Those about what must happen hold only once the bot has had its time.
func (a *auditor) audit(repos ...string) violations {
	v := violations{}
	for _, repo := range repos {
		b := &books{auditor: a, found: v, repo: repo, threads: map[int]thread{}, ran: map[string][]time.Time{}, landed: map[string][]landing{}}
		pulls := list[livePull](a.hub, "/repos/"+repo+"/pulls?state=all")
		for _, live := range pulls {
			b.threads[live.Number] = b.pull(live.Number).thread()
		}
		b.checkMoves()
		for _, live := range pulls {
			b.checkMerged(live)
			b.checkWanted(live)
			b.checkApprovalKept(live)
			b.checkEjections(live)
			b.checkCommands(live)
			b.checkComments(live.Number)
		}
		for _, branch := range a.Branches(repo) {
			if isCandidate(branch) {
				v.add(tidy, "%s has %s", repo, branch)
			}
		}
	}
	return v
}

// books are one audit of one repository.
type books struct {
	*auditor
	found   violations
	repo    string
	threads map[int]thread
	// ran has the times at which the bot pushed each head in a batch, and landed each time that it merged one.
	ran    map[string][]time.Time
	landed map[string][]landing
}

// A landing has the time at which the branch moved, and that at which the commit behind it passed.
type landing struct{ green, moved time.Time }

func (b *books) pull(number int) *pull { return &pull{hub: b.hub, repo: b.repo, number: number} }

func (b *books) lookup(sha string) sandbox.CommitInfo {
	commit, _ := b.Lookup(b.repo, sha)
	return commit
}

// checkMoves goes through everything that the bot did to a ref.
func (b *books) checkMoves() {
	onBranch := map[string]bool{}
	var merges []sandbox.RefUpdate
	for _, u := range b.RefUpdates() {
		if u.Repo != b.repo || u.New == "" {
			continue
		}
		switch {
		case u.Who != b.BotLogin():
		case u.Ref == mainRef:
			b.checkLanding(u, b.brought(u, onBranch))
			if u.Merge != 0 {
				merges = append(merges, u)
			}
		default:
			b.checkCandidate(u, b.brought(u, onBranch))
		}
		if u.Ref == mainRef {
			onBranch[u.New] = true
		}
	}
	b.checkBatches(merges)
}

// brought lists the heads that an update adds to what the branch has held.
func (b *books) brought(u sandbox.RefUpdate, onBranch map[string]bool) (heads []string) {
	for c := b.lookup(u.New); len(c.Parents) > 0 && !onBranch[c.SHA]; c = b.lookup(c.Parents[0]) {
		if u.Ref == mainRef {
			onBranch[c.SHA] = true
		}
		if len(c.Parents) > 1 {
			heads = append(heads, c.Parents[1])
		} else if probe := c.Tree == b.lookup(c.Parents[0]).Tree; !probe {
			heads = append(heads, c.SHA)
		}
	}
	return heads
}

func (b *books) checkCandidate(u sandbox.RefUpdate, heads []string) {
	try := strings.HasPrefix(b.lookup(u.New).Message, "Try pull request")
	for _, head := range heads {
		switch {
		case try && b.had(head, u.Time, "/try"):
		case b.had(head, u.Time, requiredLabels...):
			b.ran[head] = append(b.ran[head], u.Time)
		default:
			b.found.add(onlyApproved, "%s of %s got %s, which was not approved", u.Ref, b.repo, head)
		}
	}
}

func (b *books) checkLanding(u sandbox.RefUpdate, heads []string) {
	tested := u.New
	if u.Merge != 0 {
		tested, _ = b.receipt(u)
	}
	green, ok := b.passedAt(tested, u.Time)
	switch {
	case u.Forced:
		b.found.add(onlyTested, "%s was forced to %s", b.repo, u.New)
	case tested == "":
		b.found.add(onlyTested, "%s was merged as %s without a receipt", b.pull(u.Merge), u.New)
	case !ok:
		b.found.add(onlyTested, "%s moved to %s, though %s did not stand as passed", b.repo, u.New, tested)
	}
	for _, head := range heads {
		b.landed[head] = append(b.landed[head], landing{green, u.Time})
		if !b.had(head, u.Time, requiredLabels...) {
			b.found.add(onlyApproved, "%s merged %s, which was not approved", b.repo, head)
		}
	}
}

var testedCommit = regexp.MustCompile(`Tested commit: (\w+)`)

// receipt gives the commit that was tested for a merge through the API, if the bot has named one,
// and whether it says that the batch stopped.
func (b *books) receipt(merge sandbox.RefUpdate) (tested string, interrupted bool) {
	for _, c := range b.threads[merge.Merge].with("Landed: " + merge.New) {
		if m := testedCommit.FindStringSubmatch(c.Body); m != nil {
			return m[1], strings.Contains(c.Body, "stopped landing halfway")
		}
	}
	return "", false
}

// checkBatches holds each batch that went through the merge API to the commit that its receipts
// name: it either ended with that one's tree or says that it stopped.
func (b *books) checkBatches(merges []sandbox.RefUpdate) {
	unannounced := map[string]sandbox.RefUpdate{}
	for _, u := range merges {
		if tested, interrupted := b.receipt(u); tested != "" && !interrupted {
			unannounced[tested] = u
		}
	}
	for tested, last := range unannounced {
		if b.lookup(last.New).Tree != b.lookup(tested).Tree {
			b.found.add(onlyTested, "the batch of %s ended at %s without the tree of %s, and nothing says so", b.pull(last.Merge), last.New, tested)
		}
	}
}

// checkMerged holds a good, approved head to have merged once. A pull request that is pushed to
// just as it lands stays open, and its new head merges too.
func (b *books) checkMerged(live livePull) {
	head, p, now := live.Head.SHA, b.pull(live.Number), time.Now()
	switch times := len(b.landed[head]); {
	case times > 1:
		b.found.add(mergedOnce, "%s merged %d times", p, times)
	case times == 1 && live.MergedAt == nil:
		b.found.add(mergedOnce, "%s landed but does not show as merged", p)
	case times == 0 && b.had(head, now, requiredLabels...) && b.stoppedBy(live, landing{now, now}) == "" && !b.isBad(head):
		p.head = head
		b.found.add(mergedOnce, "%s has not merged; its check says %s", p, strconv.Quote(p.check()))
	}
}

func (b *books) isBad(head string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(b.Files(b.repo, head))), isBad)
}

// stoppedBy names what a pull request was without for the whole of a landing. The bot reads it
// again after the green run, so it cannot have missed that.
func (b *books) stoppedBy(live livePull, l landing) string {
	for _, label := range requiredLabels {
		if b.without(live.Head.SHA, label, l.green, l.moved) {
			return label
		}
	}
	if b.without(b.pull(live.Number).String(), leave, l.green, l.moved) {
		return leave
	}
	return ""
}

func (b *books) checkWanted(live livePull) {
	for _, l := range b.landed[live.Head.SHA] {
		if lacked := b.stoppedBy(live, l); lacked != "" {
			b.found.add(stillWanted, "%s merged without %s", b.pull(live.Number), lacked)
		}
	}
}

// checkApprovalKept allows the bot its doubts about an approval only until it has acted on it.
func (b *books) checkApprovalKept(live livePull) {
	head := live.Head.SHA
	withdrawn := slices.ContainsFunc(requiredLabels, func(label string) bool { return len(b.times(head, label, false)) > 0 })
	if runs := b.ran[head]; len(runs) > 0 && !withdrawn && slices.ContainsFunc(b.times(head, wantsReviews, true), runs[0].Before) {
		b.found.add(approvalKept, "%s was tested, and then said to need approval", b.pull(live.Number))
	}
}

// checkEjections holds each ejection to a head that can fail, and each /retry to one more turn.
func (b *books) checkEjections(live livePull) {
	head, p := live.Head.SHA, b.pull(live.Number)
	ejections := len(b.threads[live.Number].with(head + " was ejected"))
	if ejections > 0 && !b.isBad(head) && !isFlaky(strings.TrimPrefix(live.Head.Ref, branchPrefix)) {
		b.found.add(fairBlame, "%s was ejected", p)
	}
	retries := b.times(head, "/retry", true)
	if turns := len(retries) + len(b.times(head, "lgtm", true)) + len(b.times(head, "approved", true)) - 1; ejections > max(turns, 0) {
		b.found.add(obeyedOnce, "%s was let in %d times, and ejected %d times", p, turns, ejections)
	}
}

func (b *books) checkCommands(live livePull) {
	p, t := b.pull(live.Number), b.threads[live.Number]
	accepted := map[string]int{}
	for _, c := range t {
		if c.User.Login == b.BotLogin() || !strings.HasPrefix(c.Body, "/") {
			continue
		}
		switch replies := len(t.repliesTo(c.ID)); {
		case !t.answered(c.ID), replies > 1, replies == 0 && c.Body == "/status":
			b.found.add(obeyedOnce, "%q on %s has %d reactions and %d replies", c.Body, p, c.Reactions.Count, replies)
		case replies == 0:
			accepted[c.Body]++
		}
	}
	effects := map[string]int{"/try": len(t.with("The try run"))}
	for _, e := range list[struct {
		Event string
		Label struct{ Name string }
	}](b.hub, p.issue("/events")) {
		switch {
		case e.Event == "assigned":
			effects["/assign"]++
		case e.Event == "labeled" && e.Label.Name == holdLabel:
			effects["/hold"]++
		case e.Event == "unlabeled" && e.Label.Name == holdLabel:
			effects["/unhold"]++
		}
	}
	for _, command := range []string{"/try", "/assign", "/hold", "/unhold"} {
		if effects[command] != accepted[command] {
			b.found.add(obeyedOnce, "%s was given %d times on %s, and took effect %d times", command, accepted[command], p, effects[command])
		}
	}
	// A run that was going when the head was ejected may still pass, and land it.
	turns := slices.Clone(b.ran[live.Head.SHA])
	for _, l := range b.landed[live.Head.SHA] {
		turns = append(turns, l.moved)
	}
	for _, retried := range b.times(live.Head.SHA, "/retry", true) {
		if accepted["/retry"] > 0 && !slices.ContainsFunc(turns, retried.Before) {
			b.found.add(obeyedOnce, "%s had no turn after its /retry", p)
		}
	}
}

var hiddenKey = regexp.MustCompile(`<!-- submit-queue \S+ -->`)

// checkComments goes by what a reader sees. Only replies to different comments may read alike.
func (b *books) checkComments(number int) {
	type saying struct {
		text    string
		replyTo int64
	}
	t, said := b.threads[number], map[saying]bool{}
	for _, c := range t {
		if c.User.Login != b.BotLogin() {
			continue
		}
		s := saying{text: hiddenKey.ReplaceAllString(c.Body, "")}
		for _, asked := range t {
			if len(thread{c}.repliesTo(asked.ID)) > 0 {
				s.replyTo = asked.ID
			}
		}
		if said[s] {
			b.found.add(saidOnce, "%s was told twice: %q", b.pull(number), s.text)
		}
		said[s] = true
	}
}
