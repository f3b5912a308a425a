package faults

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// A move is the bot's push of a candidate, or its landing of something on a branch.
type move struct {
	sandbox.RefUpdate
	order int
	// branch is the one that it lands on, or that it is a candidate for.
	branch string
	parts  []part
}

func (m move) lands() bool { return !isCandidate(m.Ref) }

func (m move) String() string {
	return fmt.Sprintf("the move of %s to %.7s at %s", m.Ref, m.New, clock(m.Time))
}

// A part is the commits that a move brings for one pull request.
type part struct {
	pull *dossier
	// method is merge, squash or rebase, as the commits show.
	method        string
	before, after string
	// head is the head whose diff it brings, or "" if there is none.
	head string
	try  bool

	// branch and order are the move's.
	branch string
	order  int
}

// moves goes through all that the bot did to branches, but for making those of picks and reverts.
func (b *books) moves() (all []move) {
	announced := b.chronicle.acts.of(moved)
	// held has every commit that a branch has held since it was made, for each branch.
	held := map[string]map[string]bool{}
	for i, u := range b.updates {
		m := move{RefUpdate: u, order: announced[i].order, branch: strings.TrimPrefix(u.Ref, "refs/heads/")}
		if !m.lands() {
			m.branch = queueOf(u.Ref)
		}
		if held[m.branch] == nil {
			held[m.branch] = map[string]bool{}
		}
		var added []sandbox.CommitInfo // newest first
		for c := b.lookup(u.New); u.New != "" && len(c.Parents) > 0 && !held[m.branch][c.SHA]; c = b.lookup(c.Parents[0]) {
			added = append(added, c)
			held[m.branch][c.SHA] = m.lands()
		}
		if u.Who == b.BotLogin() && u.New != "" && (u.Old != "" || !pickBranch.MatchString(m.branch)) {
			m.parts = b.split(m, added)
			all = append(all, m)
		}
	}
	return all
}

var (
	squashSubject = regexp.MustCompile(`^.* \(#(\d+)\)(?:\n|$)`)
	numberTrailer = regexp.MustCompile(`(?m)^Submit-Queue-PR: #(\d+)$`)
	trySubject    = regexp.MustCompile(`^Try pull request (\d+)`)
)

// split finds out whose each commit is. They come newest first, and the parts oldest first.
func (b *books) split(m move, commits []sandbox.CommitInfo) (parts []part) {
	for len(commits) > 0 {
		c := commits[0]
		p := part{before: c.Parents[0], after: c.SHA, try: trySubject.MatchString(c.Message), branch: m.branch, order: m.order}
		taken := 1
		switch {
		case len(c.Parents) > 1:
			p.method, p.head = "merge", c.Parents[1]
			p.pull = b.find(func(d *dossier) bool { return len(d.acts.forHead(p.head)) > 0 })
		case c.Tree == b.lookup(p.before).Tree: // a probe
			commits = commits[1:]
			continue
		case b.authors[gist(c)] != nil:
			p.method, p.pull = "rebase", b.authors[gist(c)]
			p, taken = b.extend(p, commits)
		default:
			p.method, p.pull = "squash", b.namedBy(c.Message, numberTrailer, squashSubject, trySubject)
			p.head = b.headOf(p)
		}
		if commits = commits[taken:]; p.pull == nil {
			b.add(onlyApproved, 0, "%s brings %.7s, which is of no pull request", m, c.SHA)
			continue
		}
		parts = append(parts, p)
	}
	slices.Reverse(parts)
	return parts
}

// extend takes into a rebased part as many older commits as belong to it. A pull request that was
// stacked may list its parent's commits too, so it is the most that add up to one of its diffs.
func (b *books) extend(p part, commits []sandbox.CommitInfo) (_ part, taken int) {
	listed, most := b.commitsOf(p.pull), 1
	for most < len(commits) && listed[gist(commits[most])] {
		most++
	}
	for taken = most; taken > 0; taken-- {
		p.before = commits[taken-1].Parents[0]
		if p.head = b.headOf(p); p.head != "" {
			return p, taken
		}
	}
	p.before = commits[most-1].Parents[0]
	return p, most
}

func (b *books) namedBy(text string, patterns ...*regexp.Regexp) *dossier {
	for _, pattern := range patterns {
		if m := pattern.FindStringSubmatch(text); m != nil {
			number, _ := strconv.Atoi(m[1]) // digits
			return b.numbered(number)
		}
	}
	return nil
}

// gist names a commit across a rebase. No two commits of people have the same message.
func gist(c sandbox.CommitInfo) string { return strings.TrimSpace(c.Message) }

// commitsOf has the gist of each commit that a pull request has ever listed.
func (b *books) commitsOf(d *dossier) map[string]bool {
	listed := map[string]bool{}
	for _, a := range d.acts.of(opened, pushed, retargeted) {
		commits, _ := b.Range(b.repo, b.tipAt(a.base, a.order), a.head)
		for _, sha := range commits {
			listed[gist(b.lookup(sha))] = true
		}
	}
	return listed
}

// indexCommits gives each gist the first pull request that listed it.
func (b *books) indexCommits() map[string]*dossier {
	authors := map[string]*dossier{}
	for _, d := range slices.Backward(b.dossiers) {
		for commit := range b.commitsOf(d) {
			authors[commit] = d
		}
	}
	return authors
}

// tipAt gives where a branch last stood before an act.
func (b *books) tipAt(branch string, order int) string {
	ref := "refs/heads/" + branch
	for _, a := range slices.Backward(b.chronicle.acts.before(order)) {
		if a.verb == moved && a.text == ref && strings.Trim(a.head, "0") != "" {
			return a.head
		}
	}
	return ""
}

func (b *books) checkMove(m move) {
	if m.lands() {
		b.checkLanding(m)
	} else {
		b.checkCandidate(m)
	}
}

func (b *books) checkCandidate(m move) {
	for _, p := range m.parts {
		d := p.pull
		switch {
		case len(m.parts) == 1 && isTry(p):
			b.checkContent(m, p, d.acts.before(m.order).commands("/try"))
		case len(d.landings(p.head, m.branch)) > 0: // it stands on a candidate that landed through the API
		default:
			b.checkApproved(m, p)
			b.checkRunWanted(m, p)
			d.ran = append(d.ran, p)
		}
	}
}

// isTry reports whether a part was asked for with /try. A rebase keeps its commits' messages, so
// there it is any run until the result has been told.
func isTry(p part) bool {
	past := p.pull.acts.before(p.order)
	asked := past.forHead(p.head).commands("/try")
	return len(asked) > 0 && (p.try || p.method == "rebase" && len(past.of(told).saying("The try run")) == 0)
}

func (b *books) checkLanding(m move) {
	if len(m.parts) == 1 && b.checkMisdirected(m, m.parts[0]) {
		return
	}
	green := b.checkTested(m)
	b.checkAlone(m, green)
	if m.Merge != 0 {
		b.checkBase(m, green)
	}
	for _, p := range m.parts {
		b.checkApproved(m, p)
		if b.byReviews {
			b.checkReviewers(m, p)
		}
		b.checkLandingWanted(m, p, green)
		b.checkExcuses(p)
		p.pull.landed = append(p.pull.landed, p)
		b.saw("landed: %s, %s", p.method, map[bool]string{true: "through the API", false: "by fast-forward"}[m.Merge != 0])
	}
}

func (d *dossier) landings(head, branch string) []part {
	return slices.DeleteFunc(slices.Clone(d.landed), func(p part) bool { return p.head != head || p.branch != branch })
}
