package faults

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A tree has the blob of each path.
type tree = map[string]string

// A diff has each path that changes. People here write whole files, so no merge ever mixes two
// versions of one.
type diff map[string]edit

// An edit has two blobs, of which one is empty if the file is added or deleted.
type edit struct{ from, to string }

func (d diff) String() string {
	var lines []string
	for _, path := range slices.Sorted(maps.Keys(d)) {
		lines = append(lines, fmt.Sprintf("%s %.7s..%.7s", path, d[path].from, d[path].to))
	}
	return "[" + strings.Join(lines, ", ") + "]"
}

func (d diff) touches(match func(path string) bool) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(d)), match)
}

func (d diff) reversed() diff {
	back := diff{}
	for path, e := range d {
		back[path] = edit{e.to, e.from}
	}
	return back
}

func (b *books) tree(commit string) tree {
	if b.trees[commit] == nil {
		b.trees[commit] = b.Blobs(b.repo, commit)
	}
	return b.trees[commit]
}

func (b *books) diff(from, to string) diff {
	before, after, d := b.tree(from), b.tree(to), diff{}
	for _, side := range []tree{before, after} {
		for path := range side {
			if before[path] != after[path] {
				d[path] = edit{before[path], after[path]}
			}
		}
	}
	return d
}

// shown gives the diff that GitHub showed for a pull request at the time of an act.
func (b *books) shown(a act) diff {
	_, mergeBase := b.Range(b.repo, b.tipAt(a.base, a.order), a.head)
	return b.diff(mergeBase, a.head)
}

// applies reports whether one commit differs from another by a diff, less what it had already.
func (b *books) applies(d diff, before, after string) bool {
	missing := maps.Clone(d)
	maps.DeleteFunc(missing, func(path string, e edit) bool { return b.tree(before)[path] == e.to })
	return maps.Equal(missing, b.diff(before, after))
}

// headOf finds the head whose diff a squash or a rebase brings. Heads may have the same diff, so
// the last that was approved comes first.
func (b *books) headOf(p part) string {
	if p.pull == nil {
		return ""
	}
	past := p.pull.acts.before(p.order)
	approved := grants(past, "lgtm")
	if b.byReviews { // an approval is kept for the last of them
		approved = past.of(opened, pushed).where(func(a act) bool { return a.head == past.last().head })
	}
	for _, a := range slices.Backward(slices.Concat(past.of(opened, pushed, retargeted), past.commands("/try"), approved)) {
		if b.applies(b.shown(a), p.before, p.after) {
			return a.head
		}
	}
	return ""
}

// checkContent holds a part to what was shown at the time of one of these acts.
func (b *books) checkContent(m move, p part, looks acts) {
	if !slices.ContainsFunc(looks, func(a act) bool { return b.applies(b.shown(a), p.before, p.after) }) {
		b.add(onlyReviewed, p.pull.Number, "%s brings %s by %s, but its diff was %s", m, b.diff(p.before, p.after), p.method, b.shown(looks.last()))
	}
}

// picksMarker is in the one comment that reports on a pull request's picks and reverts.
const picksMarker = "<!-- submit-queue picks -->"

var pickBranch = regexp.MustCompile(`^(cherry-pick|revert)-(\d+)(?:-|$)`)

// checkPicks holds each request for a pick or a revert of a pull request that has landed to one
// pull request with its change, or to a true reason why there is none.
func (b *books) checkPicks(source *dossier) {
	for kind, command := range map[string]string{"cherry-pick": "/cherry-pick " + release, "revert": "/revert"} {
		made := slices.DeleteFunc(slices.Clone(b.dossiers), func(d *dossier) bool {
			m := pickBranch.FindStringSubmatch(d.Head.Ref)
			return m == nil || m[1] != kind || m[2] != strconv.Itoa(source.Number)
		})
		if len(source.landed) == 0 || len(source.acts.commands(command)) == 0 {
			if len(made) > 0 {
				b.add(truePicks, source.Number, "#%d is a %s of it that is not due", made[0].Number, kind)
			}
			continue
		}
		// Commits that came too late for one landing make another, which an earlier pick cannot hold.
		landed := source.landed[0]
		for _, later := range source.landed[1:] {
			if len(made) == 0 || later.order < made[0].acts[0].order {
				landed = later
			}
		}
		want, base := b.diff(landed.before, landed.after), release
		if kind == "revert" {
			want, base = want.reversed(), landed.branch
		}
		switch {
		case len(made) == 1:
			b.checkPick(made[0], want, base)
			b.saw("picks: %s, opened", kind)
		case len(made) == 0 && len(source.thread.with("it conflicts"))+len(source.thread.with(": nothing to ")) > 0 && b.shares(source, want):
			b.saw("picks: %s, in conflict or needless", kind)
		default:
			b.add(obeyedOnce, source.Number, "%s opened %d pull requests, and the bot says %v", command, len(made), source.thread.with(picksMarker))
		}
	}
}

func (b *books) checkPick(pick *dossier, want diff, base string) {
	opening := pick.acts[0]
	_, mergeBase := b.Range(b.repo, b.tipAt(opening.base, opening.order), opening.head)
	// Its base may have been rewritten while it was made, and that commit is not the bot's doing.
	for c := b.lookup(opening.head); c.SHA != mergeBase; c = b.lookup(c.Parents[0]) {
		if len(b.chronicle.acts.of(moved).byPeople().forHead(c.SHA).saying("refs/heads/"+base)) > 0 {
			mergeBase = c.SHA
			break
		}
	}
	if opening.base != base || !b.applies(want, mergeBase, opening.head) {
		b.add(truePicks, pick.Number, "it brings %s to %s, want %s to %s", b.diff(mergeBase, opening.head), opening.base, want, base)
	}
}

// shares reports whether another pull request has landed a change to one of these files.
func (b *books) shares(source *dossier, d diff) bool {
	return b.find(func(other *dossier) bool {
		return other != source && slices.ContainsFunc(other.landed, func(p part) bool {
			return b.diff(p.before, p.after).touches(func(path string) bool { return d[path] != edit{} })
		})
	}) != nil
}
