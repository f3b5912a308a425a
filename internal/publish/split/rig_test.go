package split

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/queue"
)

const (
	emptyTree = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
	// gone, as a file's content, deletes the path.
	gone = "\x00"
)

var client = Filter{Path: "staging/client", Trailer: "Source-commit"}

type files map[string]string

// A repo is a bare repository with a filter to try on it.
type repo struct {
	Filter
	t       testing.TB
	dir     string
	commits int
}

func newRepo(t testing.TB) *repo {
	r := &repo{Filter: client, t: t, dir: t.TempDir()}
	r.git("", "init", "--quiet", "--bare", "--template=")
	return r
}

func (r *repo) command(args ...string) *exec.Cmd {
	cmd := exec.Command("git", append([]string{"-C", r.dir, "-c", "core.fsync=none"}, args...)...)
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	return cmd
}

func (r *repo) git(stdin string, args ...string) string {
	r.t.Helper()
	var stderr strings.Builder
	cmd := r.command(args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		r.t.Fatalf("git %v: %v\n%s", args, err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// commit changes the files of its first parent.
func (r *repo) commit(message string, changes files, parents ...queue.SHA) queue.SHA {
	r.t.Helper()
	r.commits++
	var script strings.Builder
	fmt.Fprintf(&script, "commit refs/heads/c%d\nmark :1\nauthor Ada <ada@example.com> %d +0530\ncommitter Bo <bo@example.com> %d -0800\ndata %d\n%s\n",
		r.commits, 1_600_000_000+r.commits, 1_700_000_000+r.commits, len(message), message)
	for i, parent := range parents {
		fmt.Fprintln(&script, []string{"from", "merge"}[min(i, 1)], parent)
	}
	for path, content := range changes {
		if content == gone {
			fmt.Fprintf(&script, "D %s\n", path)
		} else {
			fmt.Fprintf(&script, "M 100644 inline %s\ndata %d\n%s\n", path, len(content), content)
		}
	}
	return queue.SHA(r.git(script.String()+"\nget-mark :1\n", "fast-import", "--quiet"))
}

// within runs one of the filter's methods.
func within[T any](r *repo, op func(*git.Objects) (T, error)) (result T, err error) {
	clone, err := git.OpenLocal(r.t.Context(), r.dir)
	if err != nil {
		return result, err
	}
	err = clone.Objects(r.t.Context(), func(o *git.Objects) (err error) {
		result, err = op(o)
		return err
	})
	return result, err
}

func (r *repo) tryExtend(from Point, tip queue.SHA) ([]queue.SHA, error) {
	return within(r, func(o *git.Objects) ([]queue.SHA, error) { return r.Extend(r.t.Context(), o, from, tip) })
}

func (r *repo) extend(from Point, tip queue.SHA) []queue.SHA {
	r.t.Helper()
	copies, err := r.tryExtend(from, tip)
	ok(r.t, err)
	return copies
}

func (r *repo) tryResume(tip queue.SHA) (Point, error) {
	return within(r, func(o *git.Objects) (Point, error) { return r.Resume(r.t.Context(), o, tip) })
}

func (r *repo) resume(tip queue.SHA) Point {
	r.t.Helper()
	from, err := r.tryResume(tip)
	ok(r.t, err)
	return from
}

func (r *repo) fork(tip queue.SHA, histories ...queue.SHA) Point {
	r.t.Helper()
	from, err := within(r, func(o *git.Objects) (Point, error) { return r.Fork(r.t.Context(), o, tip, histories...) })
	ok(r.t, err)
	return from
}

// wantCopies asks git itself whether the copies are of these commits, and hold just their folders.
func (r *repo) wantCopies(copies []queue.SHA, originals ...queue.SHA) {
	r.t.Helper()
	if len(copies) != len(originals) {
		r.t.Fatalf("got %d copies, want %d", len(copies), len(originals))
	}
	var paths strings.Builder
	for _, original := range originals {
		fmt.Fprintf(&paths, "%s:%s\n", original, r.Path)
	}
	folders := strings.Split(r.git(paths.String(), "cat-file", "--batch-check"), "\n")
	got := strings.Split(r.git("", "log", "-z", "--reverse", fmt.Sprint("-", len(copies)), "--format=%H %T %B", string(last(copies))), "\x00")
	for i, original := range originals {
		tree := emptyTree
		if words := strings.Fields(folders[i]); words[1] == "tree" {
			tree = words[0]
		}
		if !strings.HasPrefix(got[i], string(copies[i])+" "+tree) || !strings.HasSuffix(got[i], fmt.Sprintf("%s: %s\n", r.Trailer, original)) {
			r.t.Fatalf("copy %d should have the tree %s of %s, and is:\n%s", i, tree, original, got[i])
		}
	}
}

func last(commits []queue.SHA) queue.SHA { return commits[len(commits)-1] }

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func as[E error](t testing.TB, err error) E {
	t.Helper()
	typed, ok := errors.AsType[E](err)
	if !ok {
		t.Fatalf("got error %v, want a %T", err, typed)
	}
	return typed
}
