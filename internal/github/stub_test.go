package github

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

const (
	ourApp  = 42
	widgets = "/repos/acme/widgets"
)

var testKey = sync.OnceValue(func() []byte {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		panic(err)
	}
	return pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
})

// stub is a GitHub that gives scripted answers, for what the sandbox cannot be made to say.
// A request with no script fails the test.
type stub struct {
	t    *testing.T
	url  string
	app  *App
	repo *Repo

	mu     sync.Mutex
	routes map[string]http.HandlerFunc
	calls  []string // "METHOD /path body", without those that mint tokens
	minted int
}

func newStub(t *testing.T, adjust ...func(*Options)) *stub {
	t.Helper()
	s := &stub{t: t, routes: map[string]http.HandlerFunc{}}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	opts := Options{URL: server.URL, AppID: ourApp, PrivateKey: testKey()}
	for _, f := range adjust {
		f(&opts)
	}
	s.url, s.app = server.URL, must(NewApp(opts))
	s.app.host.retries.pause = time.Millisecond
	s.repo = s.app.Repo(Repository{ID: 1, Installation: 7, Owner: "acme", Name: "widgets", DefaultBranch: "main"})
	return s
}

func (s *stub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	route := r.Method + " " + strings.TrimPrefix(r.URL.EscapedPath(), "/api/v3")
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(strings.NewReader(string(body)))
	s.mu.Lock()
	handler := s.routes[route]
	if strings.HasSuffix(route, "/access_tokens") {
		s.minted++
		if handler == nil {
			handler = answer(201, fmt.Sprintf(`{"token":"ghs_%d","expires_at":%q}`, s.minted, time.Now().Add(time.Hour).Format(time.RFC3339)))
		}
	} else {
		s.calls = append(s.calls, strings.TrimSpace(route+" "+string(body)))
	}
	s.mu.Unlock()
	if handler == nil {
		s.t.Errorf("unexpected request %s", route)
		handler = answer(http.StatusTeapot, "{}")
	}
	handler(w, r)
}

func (s *stub) handle(route string, handler http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.routes[route] = handler
}

// get scripts a successful read of something in the repository.
func (s *stub) get(path, body string) { s.handle("GET "+widgets+path, answer(200, body)) }

// takeCalls returns the calls since it was last called.
func (s *stub) takeCalls() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	calls := s.calls
	s.calls = nil
	return calls
}

// answer replies with a status, a body, and headers in pairs of name and value.
func answer(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func message(text string) string { return fmt.Sprintf(`{"message":%q}`, text) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T, opts ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, opts...); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}
