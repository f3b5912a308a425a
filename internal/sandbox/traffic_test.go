package sandbox_test

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox"
	"github.com/submit-queue/submit-queue/internal/testenv"
)

func TestPagesETagsAndTheRateLimit(t *testing.T) {
	w := newWorld(t)
	for i := range 31 {
		w.do("admin", "POST ~/labels", obj{"name": fmt.Sprint(i)})
	}
	w.SetRateLimit(2, time.Hour, 429)
	get := func(query string, headers ...string) response {
		return w.fetch("GET", "/api/v3"+repo+"/labels"+query, "", append(headers, "Authorization", "token "+w.bot, "Host", "relay.test")...)
	}
	first := get("")
	w.want(decode([]byte(first.body)), "#", "30")
	w.contains(first.header.Get("Link"), `<http://relay.test/api/v3/repos/acme/widgets/labels?page=2>; rel="next"`)
	same := get("", "If-None-Match", first.header.Get("ETag"))
	w.equal("a conditional request", []any{same.status, same.header.Get("X-RateLimit-Remaining")}, []any{304, 1})
	w.want(decode([]byte(get("?page=2").body)), "*.name", "30")
	w.refused(w.bot, "GET ~", nil, 429, "API rate limit exceeded")
	w.want(w.do(w.bot, "GET /rate_limit"), "rate.remaining", "0", "resources.graphql.remaining", "2")
	for _, want := range []string{"null", "null", "RATE_LIMITED"} {
		w.want(w.graphQL(w.bot, "{ viewer { login } }", nil), "errors.0.type", want)
	}
	w.want(w.do("admin", "GET /meta"), "verifiable_password_authentication", "false")
}

func TestFaults(t *testing.T) {
	w := newWorld(t)
	under := func(fault sandbox.Fault, request func()) {
		defer w.Intercept(func(sandbox.Call) sandbox.Fault { return fault })()
		request()
	}
	under(sandbox.Fault{Status: 502}, func() { w.refused(w.bot, "POST ~/labels", obj{"name": "lost"}, 502, "Bad Gateway") })
	under(sandbox.Fault{Status: 500, AfterWork: true}, func() { w.refused(w.bot, "POST ~/labels", obj{"name": "kept"}, 500, "") })
	under(sandbox.Fault{Disconnect: true}, func() {
		_, err := w.try(w.bot, "POST ~/labels", obj{"name": "cut"})
		w.contains(fmt.Sprint(err), "EOF")
	})
	under(sandbox.SecondaryRateLimit(403, 3*time.Second), func() {
		reply := w.fetch("GET", "/api/v3"+repo, "")
		w.contains(reply.body+reply.header.Get("Retry-After"), "#about-secondary-rate-limits", "\n3")
	})
	ctx, giveUp := context.WithCancel(t.Context())
	under(sandbox.Fault{Hang: true, Then: giveUp}, func() {
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, w.URL()+"/api/v3"+repo, nil)
		if reply, err := http.DefaultClient.Do(request); err == nil {
			reply.Body.Close()
			t.Error("a hung request was answered")
		}
	})
	w.want(w.do(w.bot, "GET ~/labels"), "*.name", "kept")
	calls, writes := w.AppUsage()
	w.equal("calls and writes", []int{calls, writes}, []int{4, 3})
}

func TestDeliveries(t *testing.T) {
	w := newWorld(t)
	w.drain()
	received := make(chan string, 16)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mac := hmac.New(sha256.New, []byte(w.WebhookSecret()))
		mac.Write(body)
		w.equal("signature", r.Header.Get("X-Hub-Signature-256"), fmt.Sprintf("sha256=%x", mac.Sum(nil)))
		received <- decode(body).at("issue.title")
	}))
	defer hook.Close()
	arrivals := func() string {
		w.drain()
		var titles []string
		for len(received) > 0 {
			titles = append(titles, <-received)
		}
		return strings.Join(titles, " ")
	}
	app := w.jwt()
	w.want(w.do(app, "PATCH /app/hook/config", obj{"url": hook.URL}), "url", hook.URL)
	fates := map[string]sandbox.Fate{"dropped": {Drop: true}, "doubled": {Double: true}, "late": {Delay: time.Millisecond}}
	stop := w.Tamper(func(d sandbox.Delivery) sandbox.Fate { return fates[decode(d.Body).at("issue.title")] })
	for _, title := range []string{"first", "doubled", "dropped", "late"} {
		w.do(w.bot, "POST ~/issues", obj{"title": title})
	}
	w.equal("arrivals", arrivals(), "first doubled doubled late")
	stop()

	newest := w.fetch("GET", "/api/v3/app/hook/deliveries?per_page=1", "", "Authorization", "Bearer "+app)
	next, _, _ := strings.Cut(strings.TrimPrefix(newest.header.Get("Link"), "<"+w.URL()+"/api/v3"), ">")
	missed := w.do(app, "GET "+next)
	w.want(missed, "*.status_code", "502")
	w.want(w.do(app, "GET /app/hook/deliveries/"+missed.at("0.id")), "request.payload.issue.title", "dropped")
	w.do(app, "POST /app/hook/deliveries/"+missed.at("0.id")+"/attempts")
	w.equal("arrivals", arrivals(), "dropped")
	w.want(w.do(app, "GET /app/hook/deliveries"), "0.redelivery", "true", "0.guid", missed.at("0.guid"))
}

func TestRefHookCanPlayCI(t *testing.T) {
	w := newWorld(t)
	w.OnRefUpdate(func(u sandbox.RefUpdate) { w.StartRun(u.Repo, u.New).Set("ci", sandbox.Success) })
	w.commit("topic", "a", "1")
	w.want(w.events("check_run"), "1.check_run.conclusion", "success", "1.check_run.check_suite.head_branch", "topic")
}

func TestGitHubsOwnClient(t *testing.T) {
	if _, err := exec.LookPath("gh"); err != nil {
		testenv.Missing(t, "gh is not on PATH")
	}
	w := newWorld(t)
	home := t.TempDir()
	// Every request names the sandbox in full, and gh gets none of the user's settings or credentials.
	gh := func(path string, args ...string) (string, error) {
		cmd := exec.Command("gh", append([]string{"api", w.URL() + "/api/v3" + path, "-H", "Authorization: token writer"}, args...)...)
		cmd.Env = []string{
			"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GH_HOST=" + strings.TrimPrefix(w.URL(), "http://"), "GH_ENTERPRISE_TOKEN=writer",
			"GH_NO_UPDATE_NOTIFIER=1", "GH_TELEMETRY=false", "DO_NOT_TRACK=1",
		}
		out, err := cmd.CombinedOutput()
		return strings.Join(strings.Fields(string(out)), " "), err
	}
	want := func(output, path string, args ...string) {
		t.Helper()
		if got, err := gh(path, args...); err != nil || got != output {
			t.Errorf("gh api %s: %q, %v; want %q", path, got, err, output)
		}
	}
	w.commit("topic", "a", "1")
	want("1", repo+"/pulls", "-f", "title=By gh", "-f", "head=topic", "-f", "base=main", "--jq", ".number")
	want("3", repo+"/issues/1/labels", "-f", "labels[]=a", "-f", "labels[]=b", "-f", "labels[]=c", "--jq", "length")
	want("a b c", repo+"/labels?per_page=1", "--paginate", "--jq", ".[].name")
	want("true", repo+"/pulls/1/merge", "-X", "PUT", "--jq", ".merged")
	out, _ := gh(repo+"/pulls/1/merge", "-X", "PUT")
	w.contains(out, "gh: Pull Request is not mergeable (HTTP 405)")
}

// BenchmarkAmongOpenPulls shows how the cost of common steps grows with the number of open pull requests.
func BenchmarkAmongOpenPulls(b *testing.B) {
	for _, pulls := range []int{40, 400} {
		w := start(b, sandbox.Options{})
		for i := range pulls {
			w.open(fmt.Sprint("topic-", i))
		}
		step := func(name string, f func() error) {
			b.Run(fmt.Sprint(name, "/", pulls), func(b *testing.B) {
				for b.Loop() {
					if err := f(); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
		step("get", func() error { return w.Do(w.bot, "GET", repo+"/pulls/1", nil, nil) })
		step("list", func() error { return w.Do(w.bot, "GET", repo+"/pulls", nil, nil) })
		step("move-base", func() error {
			_, err := w.Commit(widgets, sandbox.Change{})
			return err
		})
	}
}
