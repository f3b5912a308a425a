package handlers_test

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/submit-queue/submit-queue/handlers"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/internal/store/storetest"
	"github.com/submit-queue/submit-queue/internal/testenv"
	"github.com/submit-queue/submit-queue/queue"
)

const (
	hookSecret  = "new secret"
	labeledHook = `{"action": "labeled", "label": {"name": "lgtm + 100%"}, "sender": {"login": "ann"}, "installation": {"id": 3},
		"repository": {"id": 42, "name": "widgets", "owner": {"login": "acme"}}, "pull_request": {"number": 7, "head": {"sha": "abc"}}}`
)

// hookServer is the handlers on a real store, with all that they logged and counted.
type hookServer struct {
	*httptest.Server
	tb    testing.TB
	store *store.Store

	mu      sync.Mutex
	logged  bytes.Buffer
	counted string
}

func startHookServer(t *testing.T) *hookServer {
	t.Parallel()
	s := &hookServer{tb: t, store: openHookStore(t)}
	s.Server = httptest.NewServer(handlers.New(handlers.Options{
		Store:   s.store,
		Secrets: []string{hookSecret, "old secret", ""},
		Log:     slog.New(slog.NewTextHandler(s, &slog.HandlerOptions{Level: slog.LevelDebug})),
		OnDelivery: func(event, outcome string) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.counted = event + " " + outcome
		},
	}))
	t.Cleanup(s.Close)
	return s
}

func openHookStore(tb testing.TB) *store.Store {
	db, err := store.Open(tb.Context(), storetest.Storage(tb), slog.Default())
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { db.Close() })
	if err := db.PutRepository(tb.Context(), queue.Repository{ID: 42}, true); err != nil {
		tb.Fatal(err)
	}
	return db
}

func (s *hookServer) Write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.logged.Write(line)
}

func signHook(secret, body string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(body))
	return "sha256=" + hex.EncodeToString(mac.Sum(nil))
}

func hookRequest(server, event, id, signature, body string) *http.Request {
	r, _ := http.NewRequest(http.MethodPost, server+"/webhook", strings.NewReader(body))
	r.Header.Set("X-GitHub-Event", event)
	r.Header.Set("X-GitHub-Delivery", id)
	r.Header.Set("X-Hub-Signature-256", signature)
	return r
}

func (s *hookServer) signed(event, id, body string) *http.Request {
	return hookRequest(s.URL, event, id, signHook(hookSecret, body), body)
}

// send returns the answer's status and what was counted, such as "202 push stored".
func (s *hookServer) send(r *http.Request) string {
	s.tb.Helper()
	response, err := s.Client().Do(r)
	if err != nil {
		s.tb.Fatal(err)
	}
	response.Body.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	return fmt.Sprint(response.StatusCode, " ", s.counted)
}

func (s *hookServer) want(answer string, r *http.Request) {
	s.tb.Helper()
	if got := s.send(r); got != answer {
		s.tb.Errorf("got %q, want %q", got, answer)
	}
}

// events returns what a worker of the lane finds.
func (s *hookServer) events(lane store.Lane) (events []state.Event) {
	ctx, found := context.WithCancel(s.tb.Context())
	defer found()
	worker := func(ctx context.Context, l *store.Lease) (time.Time, error) {
		defer found()
		stored, err := l.Events(ctx)
		events = make([]state.Event, len(stored))
		for i, e := range stored {
			if err := json.Unmarshal(e.Payload, &events[i]); err != nil {
				s.tb.Error(err)
			}
		}
		return time.Time{}, err
	}
	if err := s.store.Work(ctx, time.Hour, map[store.Lane]store.Worker{lane: worker}); err != nil {
		s.tb.Fatal(err)
	}
	return events
}

func TestADeliveryIsStoredOnceAsJSONOrAsAForm(t *testing.T) {
	s := startHookServer(t)
	s.want("202 pull_request stored", s.signed("pull_request", "first-id", labeledHook))
	s.want("200 pull_request repeated", s.signed("pull_request", "first-id", labeledHook))
	form := s.signed("pull_request", "second-id", url.Values{"payload": {labeledHook}}.Encode())
	form.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	s.want("202 pull_request stored", form)
	s.want("202 pull_request stored", hookRequest(s.URL, "pull_request", "third-id", signHook("old secret", labeledHook), labeledHook))

	labeled := state.Event{
		Kind: state.EventLabeled, PR: 7, Head: "abc", Actor: "ann", Label: "lgtm + 100%",
		Repository: queue.Repository{ID: 42, Installation: 3, Owner: "acme", Name: "widgets"},
	}
	if diff := cmp.Diff([]state.Event{labeled, labeled, labeled}, s.events(store.LaneQueue)); diff != "" {
		t.Error(diff)
	}
	if !strings.Contains(s.logged.String(), "delivery=second-id") {
		t.Errorf("the log lacks a delivery's id:\n%s", &s.logged)
	}
}

func TestEventsOfAWholeAccountGoToTheApp(t *testing.T) {
	s := startHookServer(t)
	s.want("202 installation stored", s.signed("installation", "1", `{"action": "created", "installation": {"id": 3}}`))
	s.want("202 repository_ruleset stored", s.signed("repository_ruleset", "2", `{"action": "edited", "installation": {"id": 3}}`))
	if events := s.events(store.LaneApp); len(events) != 2 {
		t.Errorf("the App's lane has %+v", events)
	}
}

func TestBadOrUselessDeliveriesLeaveNothing(t *testing.T) {
	s := startHookServer(t)
	for _, signature := range []string{"", "sha256=", "sha256=zz", signHook("wrong", labeledHook), signHook("", labeledHook), signHook(hookSecret, "{}")} {
		s.want("401 unknown unauthorized", hookRequest(s.URL, "pull_request", "id", signature, labeledHook))
	}
	for _, body := range []string{"", labeledHook[:50], "[]", "payload=%zz", `{"pull_request": {"number": "7"}}`} {
		s.want("400 pull_request malformed", s.signed("pull_request", "id", body))
	}
	s.want("400 star malformed", s.signed("star", "id", "{"))
	s.want("400  malformed", s.signed("", "id", labeledHook))
	s.want("400 pull_request malformed", s.signed("pull_request", "", labeledHook))
	s.want("400 pull_request malformed", s.signed("pull_request", strings.Repeat("x", 5000), labeledHook))
	s.want("200 ping ignored", s.signed("ping", "id", `{"zen": "Keep it logically awesome."}`))
	s.want("200 star ignored", s.signed("star", "id", labeledHook))
	if events := s.events(store.LaneQueue); len(events) != 0 {
		t.Errorf("stored %+v", events)
	}
}

func TestTheBodyIsCappedAt25MB(t *testing.T) {
	s := startHookServer(t)
	largest := labeledHook + strings.Repeat(" ", 25<<20-len(labeledHook))
	s.want("202 pull_request stored", s.signed("pull_request", "1", largest))

	announced := hookRequest(s.URL, "pull_request", "2", "", largest+" ")
	announced.Header.Set("Expect", "100-continue")
	s.Client().Transport.(*http.Transport).ExpectContinueTimeout = time.Minute
	s.want("413 unknown too_large", announced)
	streamed := hookRequest(s.URL, "pull_request", "3", "", largest+" ")
	streamed.ContentLength = -1
	s.want("413 unknown too_large", streamed)
}

func TestWithoutTheDatabaseOnlyHealthIsGreen(t *testing.T) {
	s := startHookServer(t)
	probe := func(path string, want int) {
		t.Helper()
		response, err := s.Client().Get(s.URL + path)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if body, _ := io.ReadAll(response.Body); response.StatusCode != want {
			t.Errorf("%s answers %d %s, want %d", path, response.StatusCode, body, want)
		}
	}
	probe("/healthz", http.StatusOK)
	probe("/readyz", http.StatusOK)
	s.store.Close()
	probe("/healthz", http.StatusOK)
	probe("/readyz", http.StatusServiceUnavailable)
	s.want("503 pull_request failed", s.signed("pull_request", "id", labeledHook))
}

// hookExamples are GitHub's published examples of one event.
type hookExamples struct {
	Name     string
	Examples []json.RawMessage
}

func publishedHooks(tb testing.TB) (all []hookExamples) {
	data, err := os.ReadFile(filepath.Join(os.Getenv("SUBMIT_QUEUE_TEST_NODE_MODULES"), "@octokit/webhooks-examples/api.github.com/index.json"))
	if err != nil {
		testenv.Missing(tb, "set SUBMIT_QUEUE_TEST_NODE_MODULES to a folder that has @octokit/webhooks-examples")
	}
	if err := json.Unmarshal(data, &all); err != nil {
		tb.Fatal(err)
	}
	return all
}

func TestEveryPublishedExampleIsAccepted(t *testing.T) {
	s := startHookServer(t)
	alwaysStored := []string{"pull_request", "status", "installation", "installation_repositories", "repository", "branch_protection_rule"}
	sent, stored := 0, 0
	for _, event := range publishedHooks(t) {
		for i, body := range event.Examples {
			sent++
			switch answer := s.send(s.signed(event.Name, fmt.Sprint(sent), string(body))); {
			case answer == "202 "+event.Name+" stored":
				stored++
			case answer != "200 "+event.Name+" ignored" || slices.Contains(alwaysStored, event.Name):
				t.Errorf("example %d: %s", i, answer)
			}
		}
	}
	if t.Logf("stored %d of %d examples", stored, sent); stored == 0 {
		t.Fail()
	}
}
