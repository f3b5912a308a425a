package git

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

// Commit describes a commit. Whoever made it chose the author and both times: they prove nothing.
type Commit struct {
	SHA       queue.SHA
	Tree      queue.SHA
	Parents   []queue.SHA
	Author    string // "Name <email>"
	Message   string
	Authored  time.Time
	Committed time.Time
}

func (c Commit) isMerge() bool { return len(c.Parents) > 1 }

// SHAs names the commits.
func SHAs(commits []Commit) []queue.SHA {
	var shas []queue.SHA
	for _, c := range commits {
		shas = append(shas, c.SHA)
	}
	return shas
}

const (
	commitFormat = "--format=%H%x00%T%x00%P%x00%an <%ae>%x00%aI%x00%cI%x00%B"
	commitFields = 7
)

// IsAncestor reports whether a is b or in b's history.
func (m *Mirror) IsAncestor(ctx context.Context, a, b queue.SHA) (bool, error) {
	return with(ctx, m, []queue.SHA{a, b}, func() (bool, error) { return m.isAncestor(ctx, a, b) })
}

func (m *Mirror) isAncestor(ctx context.Context, a, b queue.SHA) (bool, error) {
	if a == b {
		return true, nil
	}
	_, err := m.ask(ctx, m.offline, "merge-base", "--is-ancestor", string(a), string(b))
	if saidNo(err) {
		return false, nil
	}
	return err == nil, err
}

// Commit reads one commit.
func (m *Mirror) Commit(ctx context.Context, sha queue.SHA) (Commit, error) {
	return with(ctx, m, []queue.SHA{sha}, func() (Commit, error) { return m.commit(ctx, sha) })
}

func (m *Mirror) commit(ctx context.Context, sha queue.SHA) (Commit, error) {
	commits, err := m.log(ctx, "--no-walk", string(sha))
	if err != nil {
		return Commit{}, err
	}
	if len(commits) != 1 {
		return Commit{}, fmt.Errorf("%w: %s is not a commit", ErrInvalid, sha)
	}
	return commits[0], nil
}

// Range lists the commits that head has and base lacks, parents before their children.
func (m *Mirror) Range(ctx context.Context, base, head queue.SHA) ([]Commit, error) {
	return with(ctx, m, []queue.SHA{base, head}, func() ([]Commit, error) { return m.since(ctx, base, head) })
}

func (m *Mirror) since(ctx context.Context, base queue.SHA, heads ...queue.SHA) ([]Commit, error) {
	return m.log(ctx, append([]string{"--topo-order", "--reverse", "^" + string(base)}, texts(heads)...)...)
}

func (m *Mirror) log(ctx context.Context, revisions ...string) ([]Commit, error) {
	out, err := m.ask(ctx, m.offline, slices.Concat([]string{"log", "-z", "--no-mailmap", commitFormat}, revisions, []string{"--"})...)
	if err != nil {
		return nil, err
	}
	return parseCommits(out)
}

// parseCommits reads a log in commitFormat.
func parseCommits(out string) ([]Commit, error) {
	var commits []Commit
	for f := range slices.Chunk(splitNUL(out), commitFields) {
		if len(f) != commitFields {
			return nil, fmt.Errorf("git log: unexpected output %q", f)
		}
		c := Commit{SHA: queue.SHA(f[0]), Tree: queue.SHA(f[1]), Author: f[3], Message: f[6]}
		for parent := range strings.FieldsSeq(f[2]) {
			c.Parents = append(c.Parents, queue.SHA(parent))
		}
		// Real histories hold malformed dates, which are left zero.
		c.Authored, _ = time.Parse(time.RFC3339, f[4])
		c.Committed, _ = time.Parse(time.RFC3339, f[5])
		commits = append(commits, c)
	}
	return commits, nil
}

// Changed lists, in order, the paths that head has changed since it parted from base. A rename
// counts as both its paths. Unrelated histories give a [*ConflictError].
func (m *Mirror) Changed(ctx context.Context, base, head queue.SHA) ([]string, error) {
	return with(ctx, m, []queue.SHA{base, head}, func() ([]string, error) {
		forks, err := m.mergeBases(ctx, head, base)
		if err != nil {
			return nil, err
		}
		// After criss-cross merges there are several bases, and any one alone could hide a change.
		var paths []string
		for _, fork := range forks {
			changed, err := m.diff(ctx, fork, head)
			if err != nil {
				return nil, err
			}
			paths = append(paths, changed...)
		}
		slices.Sort(paths)
		return slices.Compact(paths), nil
	})
}

// mergeBases gives the merge bases of head and a commit whose history is that of all the others.
func (m *Mirror) mergeBases(ctx context.Context, head queue.SHA, others ...queue.SHA) ([]queue.SHA, error) {
	out, err := m.ask(ctx, m.offline, append([]string{"merge-base", "--all", string(head)}, texts(others)...)...)
	if saidNo(err) {
		return nil, &ConflictError{Unrelated: true}
	}
	var bases []queue.SHA
	for base := range strings.FieldsSeq(out) {
		bases = append(bases, queue.SHA(base))
	}
	return bases, err
}

// Diff lists the paths that differ between two commits or trees.
func (m *Mirror) Diff(ctx context.Context, a, b queue.SHA) ([]string, error) {
	return with(ctx, m, []queue.SHA{a, b}, func() ([]string, error) { return m.diff(ctx, a, b) })
}

func (m *Mirror) diff(ctx context.Context, a, b queue.SHA) ([]string, error) {
	out, err := m.ask(ctx, m.offline, "diff-tree", "-r", "-z", "--name-only", "--no-renames", "--ignore-submodules=none", string(a), string(b), "--")
	if err != nil {
		return nil, err
	}
	return splitNUL(out), nil
}

// Touched lists the paths that any step of tip's first-parent line has changed, short of what the
// other commits have. Unlike a diff, it has a path that was changed and changed back.
func (m *Mirror) Touched(ctx context.Context, tip queue.SHA, others ...queue.SHA) ([]string, error) {
	return with(ctx, m, append([]queue.SHA{tip}, others...), func() ([]string, error) {
		out, err := m.ask(ctx, m.offline, slices.Concat([]string{
			"log", "-z", "--format=", "--first-parent", "--diff-merges=first-parent", "--name-only", "--no-renames", "--ignore-submodules=none",
			string(tip), "--not",
		}, texts(others), []string{"--"})...)
		return slices.Compact(slices.Sorted(slices.Values(splitNUL(out)))), err
	})
}
