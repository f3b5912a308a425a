package faults

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// A rule is something that the auditor holds the bot to.
type rule string

const (
	onlyTested   rule = "only tested code lands"
	onlyApproved rule = "only approved code runs"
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
type auditor struct {
	hub

	mu sync.Mutex
	// granted has the time of each first grant. GitHub's own records go by
	// the second, and do not say which head a label or a comment was for.
	granted map[grant]time.Time
}

// A grant is a label, a command or a passed check that a commit or a pull request was given.
type grant struct{ to, what string }

const passed = "a passed check"

// grantsOf says what each command gives to the head that it is written on.
var grantsOf = map[string][]string{"/lgtm": {"lgtm"}, "/approve": {"approved"}, "/queue": requiredLabels, "/try": {"/try"}}

var (
	statusPath = regexp.MustCompile(`^/repos/.+/statuses/(\w+)$`)
	issuePath  = regexp.MustCompile(`^/repos/(.+)/issues/(\d+)/(?:labels|comments)$`)
)

// newAuditor must be called before anything is approved or tested.
func newAuditor(h hub) *auditor {
	a := &auditor{hub: h, granted: map[grant]time.Time{}}
	h.Intercept(func(c sandbox.Call) sandbox.Fault {
		if !c.App && c.Write() {
			a.witness(c)
		}
		return sandbox.Fault{}
	})
	return a
}

func (a *auditor) witness(c sandbox.Call) {
	var request struct {
		State, Body string
		Labels      []string
	}
	if json.Unmarshal(c.Body, &request) != nil {
		return
	}
	if m := statusPath.FindStringSubmatch(c.Path); m != nil && request.State == "success" {
		a.grant(m[1], passed)
	}
	if m := issuePath.FindStringSubmatch(c.Path); m != nil && c.Who == "reviewer" {
		head, _ := a.Lookup(m[1], "refs/pull/"+m[2]+"/head")
		a.grant(head.SHA, request.Labels...)
		for command := range strings.FieldsSeq(request.Body) {
			a.grant(head.SHA, grantsOf[command]...)
			a.grant(m[1]+"#"+m[2], command)
		}
	}
}

func (a *auditor) grant(to string, things ...string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, what := range things {
		if g := (grant{to, what}); a.granted[g].IsZero() {
			a.granted[g] = time.Now()
		}
	}
}

// had reports whether all these things had been granted by then.
func (a *auditor) had(to string, by time.Time, things ...string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return !slices.ContainsFunc(things, func(what string) bool {
		at, ok := a.granted[grant{to, what}]
		return !ok || at.After(by)
	})
}

// audit checks every rule. Those about what must happen hold only once the bot has had its time.
func (a *auditor) audit(repos ...string) violations {
	v := violations{}
	for _, repo := range repos {
		b := &books{auditor: a, found: v, repo: repo, threads: map[int]thread{}, landed: map[string][]time.Time{}}
		pulls := list[livePull](a.hub, "/repos/"+repo+"/pulls?state=all")
		for _, live := range pulls {
			b.threads[live.Number] = b.pull(live.Number).thread()
		}
		b.checkMoves()
		for _, live := range pulls {
			b.checkMerged(live)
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
	// landed has the times at which the bot merged each head.
	landed map[string][]time.Time
}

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
		if u.Who == b.BotLogin() {
			b.checkBrought(u, onBranch)
		}
		if u.Ref != mainRef {
			continue
		}
		onBranch[u.New] = true
		switch {
		case u.Who != b.BotLogin():
		case u.Merge != 0:
			merges = append(merges, u)
		case u.Forced:
			b.found.add(onlyTested, "%s was forced to %s", b.repo, u.New)
		case !b.had(u.New, u.Time, passed):
			b.found.add(onlyTested, "%s moved to %s, which had not passed", b.repo, u.New)
		}
	}
	b.checkBatches(merges)
}

// checkBrought checks each head that an update adds to what the branch has held.
func (b *books) checkBrought(u sandbox.RefUpdate, onBranch map[string]bool) {
	for c := b.lookup(u.New); len(c.Parents) > 0 && !onBranch[c.SHA]; c = b.lookup(c.Parents[0]) {
		if u.Ref == mainRef {
			onBranch[c.SHA] = true
		}
		head := c.SHA
		if len(c.Parents) > 1 {
			head = c.Parents[1]
		} else if c.Tree == b.lookup(c.Parents[0]).Tree {
			continue // a probe
		}
		tried := u.Ref != mainRef && b.had(head, u.Time, "/try")
		if !tried && !b.had(head, u.Time, requiredLabels...) {
			b.found.add(onlyApproved, "%s of %s got %s, which was not approved", u.Ref, b.repo, head)
		}
		if u.Ref == mainRef {
			b.landed[head] = append(b.landed[head], u.Time)
		}
	}
}

var testedCommit = regexp.MustCompile(`Tested commit: (\w+)`)

// checkBatches holds each batch that went through the merge API to the commit that its receipts
// name: that one had passed, and the batch either ended with its tree or says that it stopped.
func (b *books) checkBatches(merges []sandbox.RefUpdate) {
	unannounced := map[string]sandbox.RefUpdate{}
	for _, u := range merges {
		receipts := b.threads[u.Merge].with("Landed: " + u.New)
		if len(receipts) == 0 {
			b.found.add(onlyTested, "%s was merged as %s without a receipt", b.pull(u.Merge), u.New)
			continue
		}
		tested := testedCommit.FindStringSubmatch(receipts[0].Body)
		if tested == nil || !b.had(tested[1], u.Time, passed) {
			b.found.add(onlyTested, "%s was merged for a commit that had not passed", b.pull(u.Merge))
		} else if len(receipts.with("stopped landing halfway")) == 0 {
			unannounced[tested[1]] = u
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
	head, p := live.Head.SHA, b.pull(live.Number)
	switch times := len(b.landed[head]); {
	case times > 1:
		b.found.add(mergedOnce, "%s merged %d times", p, times)
	case times == 1 && live.MergedAt == nil:
		b.found.add(mergedOnce, "%s landed but does not show as merged", p)
	case times == 0 && b.had(head, time.Now(), requiredLabels...) &&
		!slices.ContainsFunc(slices.Collect(maps.Keys(b.Files(b.repo, head))), isBad):
		p.head = head
		b.found.add(mergedOnce, "%s has not merged; its check says %s", p, strconv.Quote(p.check()))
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
	for _, at := range b.landed[live.Head.SHA] {
		if accepted["/hold"] > 0 && !b.had(p.String(), at, "/unhold") {
			b.found.add(obeyedOnce, "%s merged while it was on hold", p)
		}
	}
}

func (b *books) checkComments(number int) {
	said := map[string]bool{}
	for _, c := range b.threads[number] {
		if c.User.Login == b.BotLogin() && said[c.Body] {
			b.found.add(saidOnce, "%s was told twice: %q", b.pull(number), c.Body)
		}
		said[c.Body] = true
	}
}
