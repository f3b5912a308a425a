package git

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

// Stamp says who commits, and when. Equal inputs with equal stamps give equal commits.
// git keeps whole seconds, so a later When must be at least a second later to make a difference.
type Stamp struct {
	Name, Email string
	When        time.Time
}

// scaffold stamps the commits that exist only to give merge-tree a merge base.
var scaffold = Stamp{Name: "scaffold", Email: "scaffold@invalid", When: time.Unix(1, 0).UTC()}

// Empty makes a commit on parent that changes nothing.
func (m *Mirror) Empty(ctx context.Context, parent queue.SHA, message string, stamp Stamp) (queue.SHA, error) {
	return with(ctx, m, []queue.SHA{parent}, func() (queue.SHA, error) {
		return m.write(ctx, Commit{Tree: treeOf(parent), Parents: []queue.SHA{parent}, Message: message}, stamp)
	})
}

// treeOf names a commit's tree to git, which saves looking it up.
func treeOf(commit queue.SHA) queue.SHA { return commit + "^{tree}" }

// write stores a commit with c's tree, parents, message and authorship. The stamp is the
// committer, and stands in for an author or a date that c lacks.
func (m *Mirror) write(ctx context.Context, c Commit, stamp Stamp) (queue.SHA, error) {
	if !isName(stamp.Name) || stamp.When.Unix() < 0 {
		return "", fmt.Errorf("%w: a commit needs a committer's name and a time", ErrInvalid)
	}
	name, email := stamp.Name, stamp.Email
	if c.Author != "" {
		name, email, _ = strings.Cut(strings.TrimSuffix(withoutNUL(c.Author), ">"), "<")
	}
	if !isName(name) { // git reads such commits, but will not write them
		name = "unknown"
	}
	if c.Authored.Unix() < 0 {
		c.Authored = stamp.When.UTC()
	}
	args := []string{"commit-tree", string(c.Tree)}
	for _, parent := range c.Parents {
		args = append(args, "-p", string(parent))
	}
	out, err := m.offline(ctx, command{
		args:  args,
		stdin: strings.TrimRight(withoutNUL(c.Message), "\n") + "\n",
		env: []string{
			"GIT_AUTHOR_NAME=" + name, "GIT_AUTHOR_EMAIL=" + email, "GIT_AUTHOR_DATE=" + date(c.Authored),
			"GIT_COMMITTER_NAME=" + stamp.Name, "GIT_COMMITTER_EMAIL=" + stamp.Email, "GIT_COMMITTER_DATE=" + date(stamp.When.UTC()),
		},
	})
	if err != nil {
		return "", err
	}
	sha := queue.SHA(strings.TrimSpace(out))
	m.see(sha)
	return sha, nil
}

// isName reports whether anything is left of a name once git has trimmed it.
func isName(name string) bool {
	return strings.ContainsFunc(name, func(r rune) bool { return r > ' ' && !strings.ContainsRune(`.,:;<>"\'`, r) })
}

func withoutNUL(text string) string { return strings.ReplaceAll(text, "\x00", "") }

func date(t time.Time) string { return fmt.Sprintf("@%d %s", t.Unix(), t.Format("-0700")) }

// copyOf is original's authorship with another tree and parent, and another message if one is given.
func copyOf(original Commit, tree, parent queue.SHA, message string) Commit {
	original.Tree, original.Parents, original.Message = tree, []queue.SHA{parent}, cmp.Or(message, original.Message)
	return original
}
