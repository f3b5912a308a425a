package git

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/submit-queue/submit-queue/queue"
)

const (
	token = "ghs_0123456789secret"
	ada   = "Ada <ada@example.com>"
	// In files, these stand for a deletion and begin a symbolic link's target.
	gone = "\x00gone"
	link = "\x00link"
)

var stamp = Stamp{Name: "submit-queue[bot]", Email: "bot@example.com", When: time.Unix(1_800_000_000, 0)}

type files map[string]string

// origin is a repository served by git http-backend, with a mirror of it.
type origin struct {
	*Mirror
	t       testing.TB
	dir     string
	mirrors *Mirrors
	commits int

	requests  atomic.Int64 // of any kind
	packs     atomic.Int64 // requests for objects
	intercept atomic.Pointer[interceptor]
}

// An interceptor sees each request first, and reports whether it has answered it.
type interceptor func(http.ResponseWriter, *http.Request) bool

func newOrigin(t testing.TB) *origin {
	o := &origin{t: t, dir: t.TempDir(), mirrors: NewMirrors(filepath.Join(t.TempDir(), "mirrors"))}
	o.git("", "init", "--quiet", "--bare", "--template=")
	o.file("config", "[core]\nbare\nfsync=none\n[uploadpack]\nallowFilter\n[http]\nreceivepack\n[receive]\nautogc=false\nhideRefs=refs/pull\n")
	backend := &cgi.Handler{
		Path:   filepath.Join(execPath(), "git-http-backend"),
		Root:   "/widgets.git",
		Env:    []string{"GIT_PROJECT_ROOT=" + o.dir, "GIT_HTTP_EXPORT_ALL=1", "GIT_CONFIG_NOSYSTEM=1"},
		Stderr: io.Discard,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		o.requests.Add(1)
		body, _ := io.ReadAll(r.Body) // CGI needs the length in advance
		r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
		if intercept := o.intercept.Load(); intercept != nil && (*intercept)(w, r) {
			return
		}
		if _, password, _ := r.BasicAuth(); password != token {
			w.Header().Set("WWW-Authenticate", `Basic realm="GitHub"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		if plain, err := gzip.NewReader(bytes.NewReader(body)); err == nil {
			body, _ = io.ReadAll(plain)
		}
		if bytes.Contains(body, []byte("want ")) {
			o.packs.Add(1)
		}
		backend.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	o.Mirror = o.mirrors.Open("1", Remote{
		URL:   server.URL + "/widgets.git",
		Token: func(context.Context) (string, error) { return token, nil },
	})
	return o
}

var execPath = sync.OnceValue(func() string {
	out, _ := exec.Command("git", "--exec-path").Output()
	return strings.TrimSpace(string(out))
})

func (o *origin) serve(intercept interceptor) { o.intercept.Store(&intercept) }

// restart forgets everything that is not on disk.
func (o *origin) restart() {
	o.mirrors = NewMirrors(o.mirrors.dir)
	o.Mirror = o.mirrors.Open("1", o.remote)
}

func (o *origin) git(stdin string, args ...string) string {
	o.t.Helper()
	return strings.TrimSpace(must(command{args: args, stdin: stdin}.run(context.Background(), o.dir))(o.t))
}

func (o *origin) file(path, content string) { writeFile(o.t, filepath.Join(o.dir, path), content) }

func (o *origin) hook(script string) { o.file("hooks/pre-receive", "#!/bin/sh\n"+script+"\n") }

func (o *origin) set(branch string, sha queue.SHA) { o.file(heads+branch, string(sha)+"\n") }

// tip gives "" for a branch that does not exist.
func (o *origin) tip(branch string) queue.SHA {
	sha, _ := os.ReadFile(filepath.Join(o.dir, heads, branch))
	return queue.SHA(bytes.TrimSpace(sha))
}

// add makes a commit by Ada that only a pull request's ref reaches.
func (o *origin) add(message string, changes files, parents ...queue.SHA) queue.SHA {
	o.t.Helper()
	return o.addBy(ada, message, changes, parents...)
}

func (o *origin) addBy(author, message string, changes files, parents ...queue.SHA) queue.SHA {
	o.t.Helper()
	o.commits++
	var script strings.Builder
	when := 1_700_000_000 + o.commits
	fmt.Fprintf(&script, "commit refs/pull/%d/head\nmark :1\nauthor %s %d +0530\ncommitter %s %d +0000\ndata %d\n%s\n",
		o.commits, author, when-100, ada, when, len(message)+1, message)
	for i, parent := range parents {
		fmt.Fprintln(&script, []string{"from", "merge"}[min(i, 1)], parent)
	}
	for path, content := range changes {
		mode := "100644"
		if target, ok := strings.CutPrefix(content, link); ok {
			mode, content = "120000", target
		}
		if content == gone {
			fmt.Fprintf(&script, "D %q\n", path)
		} else {
			fmt.Fprintf(&script, "M %s inline %q\ndata %d\n%s\n", mode, path, len(content), content)
		}
	}
	return queue.SHA(o.git(script.String()+"\nget-mark :1\n", "fast-import", "--quiet"))
}

// wantFiles checks the whole of a commit's tree.
func (o *origin) wantFiles(at queue.SHA, want files) {
	o.t.Helper()
	got := files{}
	for path, file := range must(o.ReadFiles(o.t.Context(), at, everything, 1<<20))(o.t) {
		got[path] = string(file.Content)
	}
	equal(o.t, got, want)
}

// text is a file of 100 lines with some of them edited. Edits that are not neighbours merge cleanly.
func text(edited ...int) string {
	lines := make([]string, 100)
	for i := range lines {
		lines[i] = fmt.Sprintln("line", i)
	}
	for _, i := range edited {
		lines[i] = fmt.Sprintln("edit", i)
	}
	return strings.Join(lines, "")
}

func writeFile(t testing.TB, path, content string) {
	t.Helper()
	ok(t, os.MkdirAll(filepath.Dir(path), 0o700))
	ok(t, os.RemoveAll(path))
	ok(t, os.WriteFile(path, []byte(content), 0o700))
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		ok(t, err)
		return value
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func is(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got error %v, want %v", err, want)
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

// wantFault checks that err is none of the package's answers, so that the caller will retry.
func wantFault(t testing.TB, err error) {
	t.Helper()
	_, refused := errors.AsType[*RefusedError](err)
	_, missing := errors.AsType[*MissingError](err)
	_, conflict := errors.AsType[*ConflictError](err)
	if err == nil || refused || missing || conflict || errors.Is(err, ErrMoved) {
		t.Errorf("got error %v, want a fault", err)
	}
}
