package app

import (
	"bytes"
	"context"
	"os"
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
	"github.com/submit-queue/submit-queue/internal/sandbox/conformance"
)

// newcomer is a person with a terminal, an empty folder and a sandbox, and nothing set up yet.
type newcomer struct {
	*sandbox.Sandbox
	t       *testing.T
	dataDir string
}

func newNewcomer(t *testing.T, options sandbox.Options) *newcomer {
	t.Helper()
	github, err := sandbox.Start(context.WithoutCancel(t.Context()), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { github.Close() })
	conformance.Attach(t, github)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "SUBMIT_QUEUE_") || name == "GH_TOKEN" || name == "GITHUB_TOKEN" {
			t.Setenv(name, "") // so that it is restored
			os.Unsetenv(name)
		}
	}
	n := &newcomer{Sandbox: github, t: t, dataDir: t.TempDir()}
	t.Setenv("SUBMIT_QUEUE_GITHUB_URL", github.URL())
	t.Setenv("SUBMIT_QUEUE_DATA_DIR", n.dataDir)
	t.Chdir(t.TempDir())
	return n
}

// useApp exports the credentials of the sandbox's own App.
func (n *newcomer) useApp() {
	for _, variable := range n.Env() {
		name, value, _ := strings.Cut(variable, "=")
		n.t.Setenv(name, value)
	}
}

// run types a command, and checks its exit code and that it says each of the phrases.
func (n *newcomer) run(command string, code int, phrases ...string) string {
	n.t.Helper()
	var out bytes.Buffer
	if got := Run(n.t.Context(), strings.Fields(command), nil, &out, &out); got != code {
		n.t.Errorf("%s exited with %d, want %d:\n%s", command, got, code, &out)
	}
	n.sees(out.String(), phrases...)
	return out.String()
}

func (n *newcomer) sees(text string, phrases ...string) {
	n.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			n.t.Errorf("no %q in:\n%s", phrase, text)
		}
	}
}

func (n *newcomer) must(err error) {
	n.t.Helper()
	if err != nil {
		n.t.Fatal(err)
	}
}

// push commits one file to a branch of acme/widgets.
func (n *newcomer) push(branch, path, content string) string {
	n.t.Helper()
	sha, err := n.Commit("acme/widgets", sandbox.Change{Branch: branch, Files: map[string]string{path: content}})
	n.must(err)
	return sha
}

// admin calls something in acme/widgets.
func (n *newcomer) admin(method, path string, body map[string]any) {
	n.t.Helper()
	n.must(n.Do("admin", method, "/repos/acme/widgets"+path, body, nil))
}
