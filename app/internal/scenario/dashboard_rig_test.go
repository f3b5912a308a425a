package scenario

import (
	"bufio"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/submit-queue/submit-queue/internal/view"
)

const (
	widgetsPage = "/repos/" + widgets
	widgetsAPI  = "/api/v1" + widgetsPage
)

// frontDoor is a proxy at the server's public address, which stays the same across restarts.
type frontDoor struct {
	behind atomic.Pointer[url.URL]
	// shut is locked while no byte of any answer gets through.
	shut sync.RWMutex
}

// hang makes the server look hung, with its connections still open.
func (d *frontDoor) hang(w *world) (end func()) {
	d.shut.Lock()
	end = sync.OnceFunc(d.shut.Unlock)
	w.t.Cleanup(end)
	return end
}

type gatedBody struct {
	io.ReadCloser
	shut *sync.RWMutex
}

func (b gatedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.shut.RLock()
	defer b.shut.RUnlock()
	return n, err
}

func (d *frontDoor) option() option {
	return func(w *world) {
		proxy := httptest.NewServer(&httputil.ReverseProxy{
			Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(d.behind.Load()) },
			ModifyResponse: func(r *http.Response) error {
				r.Body = gatedBody{r.Body, &d.shut}
				return nil
			},
			ErrorLog:     slog.NewLogLogger(slog.DiscardHandler, slog.LevelInfo), // of streams that browsers hang up on
			ErrorHandler: func(rw http.ResponseWriter, _ *http.Request, _ error) { rw.WriteHeader(http.StatusBadGateway) },
		})
		w.t.Cleanup(proxy.Close)
		w.settings.PublicURL = proxy.URL
	}
}

func (d *frontDoor) leadTo(w *world) {
	d.behind.Store(&url.URL{Scheme: "http", Host: w.server.Addr.String()})
}

// visitor is a program with a token, a browser with cookies, or the public.
type visitor struct {
	w     *world
	root  string
	token string
	http  *http.Client
}

func (w *world) visitor(token string) *visitor {
	return &visitor{w: w, root: w.url(), token: token, http: http.DefaultClient}
}

// signIn goes through GitHub's sign-in as a browser would, from a page of ours.
func (w *world) signIn(login, from string) (v *visitor, landedOn string) {
	w.t.Helper()
	jar, err := cookiejar.New(nil)
	w.ok(err)
	v = &visitor{w: w, root: w.settings.PublicURL, http: &http.Client{Jar: jar}}
	start := v.request(http.MethodGet, "/auth/sign-in", "")
	start.Header.Set("Referer", from)
	choice := v.send(start)
	end, err := http.NewRequest(http.MethodGet, choice.url+"&login="+login, nil)
	w.ok(err)
	return v, v.send(end).url
}

type reply struct {
	status    int
	body, url string
	header    http.Header
}

func (v *visitor) request(method, path, body string) *http.Request {
	r, err := http.NewRequest(method, v.root+path, strings.NewReader(body))
	v.w.ok(err)
	if v.token != "" {
		r.Header.Set("Authorization", "Bearer "+v.token)
	}
	if !strings.HasPrefix(path, "/api/") {
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	return r
}

func (v *visitor) send(r *http.Request) reply {
	v.w.t.Helper()
	resp, err := v.http.Do(r)
	v.w.ok(err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	v.w.ok(err)
	return reply{resp.StatusCode, string(body), resp.Request.URL.String(), resp.Header}
}

// want makes a request such as "GET /", and holds the answer to a status and to saying these things.
func (v *visitor) want(status int, request, body string, parts ...string) reply {
	v.w.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	r := v.send(v.request(method, path, body))
	if r.status != status || !containsAll(r.body, parts) {
		v.w.t.Fatalf("%s as %q: got %d, want %d with %q:\n%s", request, v.token, r.status, status, parts, r.body)
	}
	return r
}

func (v *visitor) shows(path string, parts ...string) string {
	v.w.t.Helper()
	return v.want(http.StatusOK, "GET "+path, "", parts...).body
}

func decoded[T any](v *visitor, request, body string) (answer T) {
	v.w.t.Helper()
	v.w.ok(json.Unmarshal([]byte(v.want(http.StatusOK, request, body).body), &answer))
	return answer
}

func (v *visitor) queue(query string) view.Queue {
	v.w.t.Helper()
	return decoded[view.Queue](v, "GET "+widgetsAPI+"/queue"+query, "")
}

var csrfField = regexp.MustCompile(`name="csrf" value="(\w+)"`)

func (v *visitor) csrf() string { return "csrf=" + csrfField.FindStringSubmatch(v.shows("/"))[1] }

// listen opens a stream, and returns what it has said so far. Its end reads "closed".
func (v *visitor) listen(path string) *logBuffer {
	v.w.t.Helper()
	resp, err := v.http.Do(v.request(http.MethodGet, path, "").WithContext(v.w.t.Context())) //nolint:bodyclose // its reader does
	v.w.ok(err)
	heard := &logBuffer{}
	go func() {
		defer resp.Body.Close()
		_, _ = bufio.NewReader(resp.Body).WriteTo(heard)
		_, _ = io.WriteString(heard, "closed")
	}()
	v.w.wantHeard(heard, "event: change", 1)
	return heard
}

func (w *world) wantHeard(heard *logBuffer, text string, times int) {
	w.t.Helper()
	w.eventually(func() string {
		return unless(strings.Count(heard.String(), text) >= times, "the stream has not said %q %d times: %q", text, times, heard.String())
	})
}
