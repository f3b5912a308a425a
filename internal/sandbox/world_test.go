package sandbox_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v4"

	"github.com/submit-queue/submit-queue/internal/sandbox"
	"github.com/submit-queue/submit-queue/internal/sandbox/conformance"
)

const (
	widgets = "acme/widgets"
	repo    = "/repos/" + widgets
)

type obj = map[string]any

// world is a sandbox with a first commit, whose replies and deliveries are held to GitHub's descriptions.
type world struct {
	*sandbox.Sandbox
	t   testing.TB
	bot string // an installation token

	mu        sync.Mutex
	delivered []sandbox.Delivery
}

func newWorld(t *testing.T, options ...sandbox.Options) *world {
	t.Parallel()
	w := start(t, append(options, sandbox.Options{})[0])
	conformance.AttachToSandboxOnly(t, w.Sandbox)
	t.Cleanup(w.drain)
	w.Observe(sandbox.Observer{Delivery: func(d sandbox.Delivery) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.delivered = append(w.delivered, d)
	}})
	return w
}

func start(t testing.TB, options sandbox.Options) *world {
	s, err := sandbox.Start(context.Background(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	w := &world{Sandbox: s, t: t, bot: s.Token("acme")}
	w.commit("main", "README.md", "widgets\n")
	return w
}

func (w *world) drain() {
	if err := w.Drain(context.Background()); err != nil {
		w.t.Fatal(err)
	}
}

// doc is decoded JSON.
type doc struct{ value any }

// at returns the value at a path such as "labels.0.name". "#" is a list's length, and "*" each of its items.
func (d doc) at(path string) string {
	key, rest, _ := strings.Cut(path, ".")
	switch v := d.value.(type) {
	case obj:
		return doc{v[key]}.at(rest)
	case []any:
		if i, err := strconv.Atoi(key); err == nil && i < len(v) {
			return doc{v[i]}.at(rest)
		} else if key == "#" {
			return strconv.Itoa(len(v))
		}
		var all []string
		for _, item := range v {
			all = append(all, doc{item}.at(rest))
		}
		return strings.Join(all, " ")
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	case nil:
		return "null"
	}
	return fmt.Sprint(d.value)
}

func decode(data []byte) (d doc) {
	_ = json.Unmarshal(data, &d.value)
	return d
}

// want compares paths with values, given in pairs.
func (w *world) want(d doc, pairs ...string) {
	w.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		w.equal(pairs[i], d.at(pairs[i]), pairs[i+1])
	}
}

func (w *world) equal(what string, got, want any) {
	w.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		w.t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func (w *world) contains(text string, parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.t.Errorf("%q lacks %q", text, part)
		}
	}
}

// try sends "METHOD /path". In the path, ~ stands for the repository.
func (w *world) try(token, request string, body any) (d doc, err error) {
	method, path, _ := strings.Cut(strings.Replace(request, " ~", " "+repo, 1), " ")
	err = w.Do(token, method, path, body, &d.value)
	return d, err
}

func (w *world) do(token, request string, body ...any) doc {
	w.t.Helper()
	d, err := w.try(token, request, append(body, nil)[0])
	if err != nil {
		w.t.Fatal(err)
	}
	return d
}

func (w *world) refused(token, request string, body any, status int, message string) {
	w.t.Helper()
	_, err := w.try(token, request, body)
	if e, ok := errors.AsType[*sandbox.Error](err); !ok || e.Status != status || !strings.Contains(e.Error(), message) {
		w.t.Errorf("%s: got %v, want %d %s", request, err, status, message)
	}
}

type response struct {
	status int
	header http.Header
	body   string
}

// fetch sends a request to a path or URL of the sandbox, and follows no redirect. Headers come in pairs.
func (w *world) fetch(method, address, body string, headers ...string) response {
	w.t.Helper()
	request, err := http.NewRequest(method, w.URL()+strings.TrimPrefix(address, w.URL()), strings.NewReader(body))
	if err != nil {
		w.t.Fatal(err)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	reply, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		w.t.Fatal(err)
	}
	defer reply.Body.Close()
	data, _ := io.ReadAll(reply.Body)
	return response{reply.StatusCode, reply.Header, string(data)}
}

func (w *world) graphQL(token, query string, variables obj) doc {
	w.t.Helper()
	body, _ := json.Marshal(obj{"query": query, "variables": variables})
	return decode([]byte(w.fetch("POST", "/api/graphql", string(body), "Authorization", "bearer "+token).body))
}

func (w *world) signJWT(id any, life time.Duration) string {
	key, _ := jwt.ParseRSAPrivateKeyFromPEM(w.PrivateKey())
	signed, err := jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.MapClaims{"iss": id, "iat": time.Now().Unix() - 60, "exp": time.Now().Add(life).Unix()}).SignedString(key)
	if err != nil {
		w.t.Fatal(err)
	}
	return signed
}

func (w *world) jwt() string { return w.signJWT(w.AppID(), 5*time.Minute) }

func (w *world) change(c sandbox.Change) string {
	w.t.Helper()
	sha, err := w.Commit(widgets, c)
	if err != nil {
		w.t.Fatal(err)
	}
	return sha
}

func (w *world) commit(branch, file, content string) string {
	w.t.Helper()
	return w.change(sandbox.Change{Branch: branch, Files: map[string]string{file: content}})
}

// open has writer open a pull request that adds a file named like its branch. It returns its path and head.
func (w *world) open(branch string) (path, head string) {
	w.t.Helper()
	head = w.change(sandbox.Change{Author: "writer", Branch: branch, Message: "Add " + branch, Files: map[string]string{branch: branch + "\n"}})
	return "~/pulls/" + w.do("writer", "POST ~/pulls", obj{"title": "Change " + branch, "head": branch, "base": "main"}).at("number"), head
}

func (w *world) tip(ref string) sandbox.CommitInfo {
	info, _ := w.Lookup(widgets, ref)
	return info
}

// events returns the payloads of one event so far.
func (w *world) events(name string) doc {
	w.drain()
	w.mu.Lock()
	defer w.mu.Unlock()
	payloads := []any{}
	for _, d := range w.delivered {
		if d.Event == name {
			payloads = append(payloads, decode(d.Body).value)
		}
	}
	return doc{payloads}
}

func (w *world) eventually(what string, holds func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatalf("still not true: %s", what)
		}
	}
}

// clone is a checkout made with the real git.
type clone struct {
	w   *world
	dir string
}

func (w *world) remote(token string) string {
	return strings.Replace(w.URL(), "//", "//x-access-token:"+token+"@", 1) + "/" + widgets + ".git"
}

func (w *world) clone(token string, flags ...string) clone {
	c := clone{w, w.t.TempDir()}
	c.git(append(append([]string{"clone", "-q"}, flags...), w.remote(token), ".")...)
	return c
}

func (c clone) try(args ...string) (string, error) {
	cmd := exec.Command("git", append([]string{"-c", "user.name=Tester", "-c", "user.email=tester@example.com"}, args...)...)
	cmd.Dir, cmd.Env = c.dir, append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0", "LC_ALL=C")
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func (c clone) git(args ...string) string {
	c.w.t.Helper()
	out, err := c.try(args...)
	if err != nil {
		c.w.t.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return out
}

func (c clone) refused(args string, parts ...string) {
	c.w.t.Helper()
	out, err := c.try(strings.Fields(args)...)
	if err == nil {
		c.w.t.Errorf("git %s succeeded: %s", args, out)
	}
	c.w.contains(out, parts...)
}
