package faults

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// A rule is something that the auditor holds the bot to. Its number is that of the promise that it serves.
type rule string

const (
	onlyTested   rule = "1: only tested code lands"
	onlyApproved rule = "2: only approved code runs or lands"
	onlyReviewed rule = "2: a pull request brings its diff and nothing else"
	truePicks    rule = "2: a pick or a revert holds one pull request's change"
	fairBlame    rule = "3: nobody is ejected without evidence"
	approvalKept rule = "4: no approval is lost"
	mergedOnce   rule = "4: every good pull request merges once"
	obeyedOnce   rule = "4: every command takes effect once"
	truthful     rule = "4: every pull request says where it stands"
	saidOnce     rule = "4: no comment is repeated"
	tidy         rule = "4: no candidate branch is left"
	stillWanted  rule = "5: nothing lands once it is stopped"
	stillRunning rule = "5: no run starts once it is stopped"
	toldTooLate  rule = "5: a stop that came too late is told so"
)

// A violation is one breach of a rule.
type violation struct {
	rule rule
	// number is the pull request concerned, or 0.
	number int
	text   string
}

// A report is the outcome of one repository's audit.
type report struct {
	repo       string
	chronicle  chronicle
	violations []violation
	// seen has a line for each landing and each stop, to show what was put to the test.
	seen []string
}

func (r report) broken() []rule {
	rules := map[rule]bool{}
	for _, v := range r.violations {
		rules[v.rule] = true
	}
	return slices.Sorted(maps.Keys(rules))
}

// String gives each violation, and then the history of the pull requests concerned.
func (r report) String() string {
	var text strings.Builder
	concerned := map[int]bool{}
	for _, v := range r.violations {
		fmt.Fprintf(&text, "%s#%d breaks %q: %s\n", r.repo, v.number, v.rule, v.text)
		concerned[v.number] = true
	}
	delete(concerned, 0)
	for _, number := range slices.Sorted(maps.Keys(concerned)) {
		fmt.Fprintf(&text, "The history of #%d:\n%s\n", number, r.chronicle.about(number))
	}
	return text.String()
}

// An auditor judges the bot by the sandbox alone: it knows neither the server's records nor what
// the people meant to do, and shares no code with the product.
type auditor struct{ *witness }

// newAuditor must be called before anything is pushed.
func newAuditor(h hub) *auditor { return &auditor{newWitness(h)} }

// audit checks every rule. Those about what must happen hold only once the bot has had its time.
func (a *auditor) audit(repo string) report {
	b := a.openBooks(repo)
	for _, m := range b.moves() {
		b.checkMove(m)
	}
	b.checkBatches()
	for _, d := range b.dossiers {
		b.checkMerged(d)
		b.checkStanding(d)
		b.checkApprovalKept(d)
		b.checkEjections(d)
		b.checkCommands(d)
		b.checkComments(d)
		b.checkPicks(d)
	}
	for _, branch := range a.Branches(repo) {
		if isCandidate(branch) {
			b.add(tidy, 0, "%s is still there", branch)
		}
	}
	return b.report
}

// books are one audit of one repository.
type books struct {
	hub
	report
	updates []sandbox.RefUpdate
	// dossiers are in the order of their numbers.
	dossiers []*dossier
	// hasOwners and needsReview are what the repository asks for beside the labels.
	hasOwners, needsReview bool
	byReviews, anyOwner    bool
	// hasInputs says that its checks are those of inputRules, and reuses that a success may stand for a run.
	hasInputs, reuses bool
	// merges are the bot's moves through the merge API.
	merges []move

	trees   map[string]tree
	authors map[string]*dossier
}

// A dossier is what is known of one pull request.
type dossier struct {
	livePull
	acts   acts
	thread thread
	// ran has the candidates that held it, but for tries, and landed its landings.
	ran, landed []part
}

func (a *auditor) openBooks(repo string) *books {
	b := &books{hub: a.hub, trees: map[string]tree{}}
	pulls := list[livePull](a.hub, "/repos/"+repo+"/pulls?state=all&direction=asc")
	b.updates = slices.DeleteFunc(a.RefUpdates(), func(u sandbox.RefUpdate) bool { return u.Repo != repo })
	eventually(a.t, patience, "the chronicle has caught up", func() bool {
		b.report = report{repo: repo, chronicle: a.chronicle(repo)}
		return len(b.chronicle.acts.of(moved)) >= len(b.updates) && len(b.chronicle.acts.of(opened)) >= len(pulls)
	})
	for _, live := range pulls {
		b.dossiers = append(b.dossiers, &dossier{
			livePull: live,
			acts:     b.chronicle.acts.where(func(a act) bool { return a.number == live.Number }),
			thread:   b.pull(live.Number).thread(),
		})
	}
	rules := b.inheritedRules(repo) + b.Files(repo, "main")[rulesFile]
	b.byReviews, b.hasInputs, b.reuses = strings.Contains(rules, reviewRules), strings.Contains(rules, inputRules), strings.Contains(rules, "reuse: true")
	b.anyOwner = strings.Contains(rules, anyOwnerRules)
	b.hasOwners = b.Blobs(repo, "main")["OWNERS"] != ""
	b.needsReview = slices.ContainsFunc(list[struct{ Type string }](a.hub, "/repos/"+repo+"/rules/branches/main"),
		func(r struct{ Type string }) bool { return r.Type == "pull_request" })
	b.authors = b.indexCommits()
	return b
}

func (b *books) add(r rule, number int, format string, args ...any) {
	b.violations = append(b.violations, violation{r, number, fmt.Sprintf(format, args...)})
}

func (b *books) saw(format string, args ...any) {
	b.seen = append(b.seen, fmt.Sprintf(format, args...))
}

func (b *books) pull(number int) *pull { return &pull{hub: b.hub, repo: b.repo, number: number} }

// find gives the first dossier that matches, or nil.
func (b *books) find(match func(*dossier) bool) *dossier {
	if i := slices.IndexFunc(b.dossiers, match); i >= 0 {
		return b.dossiers[i]
	}
	return nil
}

func (b *books) numbered(number int) *dossier {
	return b.find(func(d *dossier) bool { return d.Number == number })
}

func (b *books) lookup(sha string) sandbox.CommitInfo {
	commit, _ := b.Lookup(b.repo, sha)
	return commit
}
