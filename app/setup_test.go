package app

import (
	"bufio"
	"context"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// setupSession is a setup command that is waiting for a browser.
type setupSession struct {
	*newcomer
	address   string
	interrupt context.CancelFunc
	output    *bufio.Reader
	code      chan int
}

func (n *newcomer) startSetup(flags ...string) *setupSession {
	n.t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	n.t.Cleanup(server.Close)
	ctx, interrupt := context.WithCancel(n.t.Context())
	reader, writer := io.Pipe()
	s := &setupSession{newcomer: n, interrupt: interrupt, output: bufio.NewReader(reader), code: make(chan int, 1)}
	go func() {
		s.code <- Run(ctx, append([]string{"setup", "--public-url", server.URL + "/"}, flags...), nil, writer, writer)
		writer.Close()
	}()
	for !strings.HasPrefix(s.address, "http://") {
		line, err := s.output.ReadString('\n')
		n.must(err)
		s.address = strings.TrimSpace(line)
	}
	return s
}

// browse gets a page, or posts a form to it, and returns where it ended up and what it shows.
func (s *setupSession) browse(address string, form url.Values, status int) (string, string) {
	s.t.Helper()
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(s.t.Context(), method, address, strings.NewReader(form.Encode()))
	s.must(err)
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	resp, err := http.DefaultClient.Do(req)
	s.must(err)
	defer resp.Body.Close()
	page, err := io.ReadAll(resp.Body)
	s.must(err)
	if resp.StatusCode != status {
		s.t.Fatalf("%s answered %d, want %d:\n%s", address, resp.StatusCode, status, page)
	}
	return resp.Request.URL.String(), string(page)
}

func htmlAttribute(page, name string) string {
	return html.UnescapeString(regexp.MustCompile(name + `="([^"]*)"`).FindStringSubmatch(page)[1])
}

// confirm opens the printed address and presses its button.
func (s *setupSession) confirm(status int) (address, page string) {
	s.t.Helper()
	_, page = s.browse(s.address, nil, http.StatusOK)
	return s.browse(htmlAttribute(page, "action"), url.Values{"manifest": {htmlAttribute(page, "value")}}, status)
}

func (s *setupSession) ends(code int, phrases ...string) string {
	s.t.Helper()
	rest, err := io.ReadAll(s.output)
	s.must(err)
	if got := <-s.code; got != code {
		s.t.Errorf("setup exited with %d, want %d:\n%s", got, code, rest)
	}
	s.sees(string(rest), phrases...)
	return string(rest)
}

func TestSetupCreatesAnAppThatTheDoctorAccepts(t *testing.T) {
	n := newNewcomer(t, sandbox.Options{})
	s := n.startSetup("--org", "acme", "--name", `Acme's "queue"`)
	_, page := s.confirm(http.StatusOK)
	install := htmlAttribute(page, "href")
	output := s.ends(exitOK, install, config.CredentialsFile(n.dataDir), "submit-queue serve")

	var saved config.Credentials
	n.must(saved.Resolve(n.dataDir))
	if !saved.OptsIn() {
		t.Error("repositories do not have to opt in")
	}
	for _, secret := range []string{saved.WebhookSecret, saved.ClientSecret, saved.PrivateKey} {
		if strings.Contains(output+page, secret) {
			t.Errorf("the secret %q is empty or was shown", secret)
		}
	}
	if info, err := os.Stat(config.CredentialsFile(n.dataDir)); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("credentials: %v, %v", info, err)
	}

	n.run("doctor acme/widgets", exitFailed, "not installed", install)
	s.browse(install, url.Values{"account": {"acme"}}, http.StatusOK)
	n.push("main", doctorRules, "checks: {queue: ci}")
	n.push("main", doctorWorkflow, "on: push\njobs: {ci: {}}")
	n.must(n.Drain(t.Context()))
	n.run("doctor acme/widgets", exitOK, "acme/widgets is ready")
}

func TestSetupReplacesCredentialsOnlyWhenForced(t *testing.T) {
	n := newNewcomer(t, sandbox.Options{})
	old := config.Credentials{AppID: 1, PrivateKey: "old"}
	n.must(old.Save(n.dataDir))
	n.run("setup --public-url "+n.URL(), exitFailed, "already holds", "--force")

	s := n.startSetup("--force", "--public")
	s.interrupt()
	s.ends(exitFailed, "before any credentials were saved")
	var kept config.Credentials
	if err := kept.Resolve(n.dataDir); err != nil || kept.PrivateKey != "old" {
		t.Errorf("an interrupted set-up left %+v, %v", kept, err)
	}

	// A personal App, installed on an organization that the server does not serve.
	s = n.startSetup("--force", "--public")
	_, page := s.confirm(http.StatusOK)
	s.ends(exitOK)
	s.browse(htmlAttribute(page, "href"), url.Values{"account": {"acme"}}, http.StatusOK)
	n.run("doctor acme/widgets", exitFailed, "owned by admin", "Add acme to SUBMIT_QUEUE_ALLOW_ACCOUNTS")
	n.run("doctor acme/widgets --allow-accounts ACME", exitFailed, "installed on acme/widgets", "there is no branch main")
}

func TestSetupLosesNothingToAStumble(t *testing.T) {
	n := newNewcomer(t, sandbox.Options{})
	s := n.startSetup()
	s.browse(strings.Replace(s.address, "/?state=", "/created?code=abc&state=x", 1), nil, http.StatusForbidden)
	s.browse(strings.Replace(s.address, "/?", "/created?code=stale&", 1), nil, http.StatusBadRequest)

	mend := n.Intercept(func(c sandbox.Call) sandbox.Fault {
		if strings.HasSuffix(c.Path, "/conversions") {
			return sandbox.Fault{Status: http.StatusBadGateway}
		}
		return sandbox.Fault{}
	})
	address, page := s.confirm(http.StatusBadGateway)
	n.sees(page, "Reload this page")
	mend()

	obstacle := config.CredentialsFile(n.dataDir)
	n.must(os.Mkdir(obstacle, 0o700))
	_, page = s.browse(address, nil, http.StatusInternalServerError)
	n.sees(page, "not saved")
	n.must(os.Remove(obstacle))

	s.browse(address, nil, http.StatusOK)
	s.ends(exitOK, "Created the App")
}

func TestSetupRefusesBadOptionsBeforeAnAppExists(t *testing.T) {
	n := newNewcomer(t, sandbox.Options{})
	n.must(os.WriteFile("file", nil, 0o600))
	n.run("setup", exitFailed, "--public-url")
	n.run("setup --public-url queue.invalid", exitFailed, "plain web address")
	n.run("setup --public-url http://localhost:8080 --github-url https://git.invalid", exitFailed, "tunnel")
	n.run("setup --public-url "+n.URL()+" --name "+strings.Repeat("x", 35), exitFailed, "34 characters")
	n.run("setup --public-url "+n.URL()+" --data-dir file/sub", exitFailed, "could not be saved")
}
