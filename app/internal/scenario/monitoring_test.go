package scenario

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/submit-queue/submit-queue/app/internal/server"
	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/sandbox"
)

func withMetrics() option {
	return withSettings(func(s *config.Server) { s.MetricsListen = "127.0.0.1:0" })
}

// withChat gives the server a chat webhook, whose address ends in a secret.
func withChat(handler http.HandlerFunc) option {
	return func(w *world) {
		chat := httptest.NewServer(handler)
		w.t.Cleanup(chat.Close)
		w.settings.NotifyURL = chat.URL + "/services/chat-secret"
	}
}

// transcribe is a chat that writes each announcement on a line.
func transcribe(heard *logBuffer) http.HandlerFunc {
	return func(_ http.ResponseWriter, r *http.Request) {
		var message struct{ Text string }
		if json.NewDecoder(r.Body).Decode(&message) == nil {
			_, _ = io.WriteString(heard, message.Text+"\n")
		}
	}
}

// wantAnnounced waits until the chat has heard exactly these announcements, in this order.
func (w *world) wantAnnounced(heard *logBuffer, parts ...string) {
	w.t.Helper()
	for i, part := range parts {
		parts[i] = ".*" + regexp.QuoteMeta(part) + ".*\n"
	}
	want := regexp.MustCompile("^" + strings.Join(parts, "") + "$")
	w.eventually(func() string { return unless(want.MatchString(heard.String()), "the chat has heard:\n%s", heard) })
}

func (w *world) fetchMetrics(address string) (status int, page string) {
	w.t.Helper()
	reply, err := http.Get(address + "/metrics")
	w.ok(err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	w.ok(err)
	return reply.StatusCode, string(body)
}

// wantMetrics waits until each pattern matches a whole sample, without the prefix of its name.
func (w *world) wantMetrics(patterns ...string) {
	w.t.Helper()
	for _, pattern := range patterns {
		want := regexp.MustCompile("(?m)^submit_queue_" + pattern + "$")
		w.until("a metric matches "+pattern, func() bool {
			_, page := w.fetchMetrics("http://" + w.server.MetricsAddr.String())
			return want.MatchString(page)
		})
	}
}

func TestMetricsFollowTheQueue(t *testing.T) {
	w := newWorld(t, withMetrics())
	w.ci.pause()
	good, bad := w.open("a"), w.open("bad")
	w.approve(good, bad)
	w.wantMetrics(`depth{branch="main",repository="acme/widgets"} 2`, `runs_in_progress{.*} [1-4]`, `stalled{.*} 0`)

	w.restart()
	w.wantMetrics(`depth{.*} 2`, `merges_total{.*} 0`)
	w.ci.resume()
	w.wantMerged(good)
	bad.wantComment("ejected")

	w.wantMetrics(
		`depth{.*} 0`, `pull_requests{.*stage="ejected"} 1`, `no_progress_seconds{.*} 0`, `merges_total{.*} 1`, `ejections_total{.*} 1`,
		`wait_seconds_count{.*outcome="merged".*} 1`, `runs_total{.*outcome="failed".*} [2-9]`,
		`deliveries_total{event="status",outcome="stored"} [1-9]\d*`, `github_budget_remaining{installation="[1-9]\d*",resource="core"} [1-9].*`,
	)
	if status, _ := w.fetchMetrics(w.url()); status != http.StatusNotFound {
		t.Errorf("the public address answers /metrics with %d", status)
	}
}

func TestATakenMetricsAddressIsNamed(t *testing.T) {
	w := newWorld(t, unstarted())
	settings := w.settings
	settings.MetricsListen = strings.TrimPrefix(w.gh.URL(), "http://")
	_, err := server.Start(context.Background(), server.Options{Settings: settings, Log: slog.New(slog.DiscardHandler)})
	if err == nil || !strings.Contains(err.Error(), "SUBMIT_QUEUE_METRICS_LISTEN") {
		t.Errorf("got %v, want the setting's name", err)
	}
}

func TestTheChatHearsOfABrokenBranchAndAFreezeOnce(t *testing.T) {
	heard := &logBuffer{}
	w := newWorld(t, withMetrics(), withChat(transcribe(heard)), withFiles(files{"bad": "1"}))
	p := w.open("a")
	w.approve(p)
	w.wantAnnounced(heard, "`main` of `acme/widgets` is broken: `ci` fails")
	w.wantMetrics(`broken{.*} 1`)

	w.restart()
	_, err := w.gh.Commit(w.repo, sandbox.Change{Remove: []string{"bad"}})
	w.ok(err)
	w.wantMerged(p)
	other := w.open("b")
	other.say("admin", "/freeze tell <!channel>")
	w.wantMetrics(`frozen{.*} 1`, `broken{.*} 0`)
	w.restart()
	other.say("admin", "/unfreeze")

	w.wantAnnounced(heard, "is broken", "is repaired", "was frozen by `admin`: `tell &lt;!channel&gt;`", "was unfrozen by `admin`")
}

func TestATeamsChatHearsOnlyOfItsOwnRepositories(t *testing.T) {
	operator, team := &logBuffer{}, &logBuffer{}
	chat := httptest.NewServer(transcribe(team))
	t.Cleanup(chat.Close)
	w := newWorld(t, withFaults(), withChat(transcribe(operator)), withRules("notify: {webhook: Ours, ejections: true}"), withSettings(func(s *config.Server) {
		s.NotifyWebhooks = fmt.Sprintf("ours %s/team-secret acme/wid*; theirs %[1]s/team-secret acme/gadgets", chat.URL)
	}))
	bad := w.open("bad")
	w.approve(bad)
	w.wantAnnounced(team, "#1 was ejected from `main` of `acme/widgets`: `ci` failed.")
	w.restart()
	bad.say("admin", "/freeze why")
	w.wantAnnounced(team, "was ejected", "was frozen")

	w.commit("main", files{rulesPath: basicRules + "notify: {webhook: theirs}"})
	w.quiet()
	bad.say("admin", "/unfreeze")
	w.wantAnnounced(operator, "was frozen", "was unfrozen")
	w.until("the refusal is logged", func() bool {
		return regexp.MustCompile("was unfrozen.*does not list that repository").MatchString(w.log.String())
	})
	w.wantAnnounced(team, "was ejected", "was frozen")
	if strings.Contains(w.log.String(), "team-secret") {
		t.Error("the log has a webhook's address")
	}
}

func TestAQueueThatCannotPushIsAnnouncedAsStalled(t *testing.T) {
	heard := &logBuffer{}
	w := newWorld(t, withMetrics(), withChat(transcribe(heard)), withFaults(), withOnlyRules("checks: {queue: [ci], timeout: 2s}\n"))
	mend := w.gh.Intercept(func(call sandbox.Call) sandbox.Fault {
		if call.App && len(call.Refs) > 0 {
			return sandbox.Fault{Status: http.StatusBadGateway}
		}
		return sandbox.Fault{}
	})
	p := w.open("a")
	w.approve(p)
	w.wantAnnounced(heard, "has stalled: pull requests are ready, but no run has started")
	w.wantMetrics(`stalled{.*} 1`, `trouble_seconds{.*} (0\.|[1-9]).*`)

	mend()
	w.commit("main", files{rulesPath: basicRules})
	w.wantMerged(p)
	w.wantAnnounced(heard, "has stalled", "is no longer stalled")
	w.wantMetrics(`stalled{.*} 0`, `trouble_seconds{.*} 0`)
}

func TestAStallWithNoErrorShowsEverywhere(t *testing.T) {
	w := newWorld(t, withMetrics(), withOnlyRules("checks: {queue: [ci], timeout: 1s}\n"), withSettings(func(s *config.Server) { s.DryRun = true }))
	w.approve(w.open("a"))

	w.wantMetrics(`stalled{.*} 1`, `trouble_seconds{.*} 0`)

	public := w.visitor("")
	public.shows(widgetsAPI+"/queue", `"state":"stalled"`)
	public.shows("/repos/acme/widgets", "The queue has stalled", "no run has started since")
	public.shows("/repos/acme/widgets/pulls/1", "The queue has stalled")
	public.shows("/repos/acme/widgets/badge.svg", "stalled")
}

func TestAChatThatHangsDoesNotDelayTheQueue(t *testing.T) {
	called, released := make(chan struct{}), make(chan struct{})
	call := sync.OnceFunc(func() { close(called) })
	defer close(released)
	w := newWorld(t, withChat(func(http.ResponseWriter, *http.Request) {
		call()
		<-released
	}))
	p := w.open("a")
	p.say("admin", "/freeze cutting 1.2")
	w.until("the chat is called", func() bool {
		select {
		case <-called:
			return true
		default:
			return false
		}
	})
	p.say("admin", "/unfreeze\n/queue")
	w.wantMerged(p)
}

func TestTheLogNamesDeliveriesAndNoSecret(t *testing.T) {
	const oldSecret = "the-former-webhook-secret"
	w := newWorld(t, unstarted(), withFaults(), withSettings(func(s *config.Server) { s.OldSecret = oldSecret }),
		withChat(func(reply http.ResponseWriter, r *http.Request) { http.Error(reply, r.URL.Path, http.StatusGone) }))
	var labelled, tokens logBuffer
	w.gh.Observe(sandbox.Observer{
		Delivery: func(d sandbox.Delivery) {
			if d.Action == "labeled" {
				_, _ = io.WriteString(&labelled, d.GUID+" ")
			}
		},
		Exchange: func(e sandbox.Exchange) {
			if _, token, ok := strings.Cut(e.RequestHeader.Get("Authorization"), " "); ok && e.App {
				_, _ = io.WriteString(&tokens, token+" ")
			}
		},
	})
	// Errors are where secrets tend to leak, so the first fetch and the first push fail, and so does a read.
	var failed sync.Map
	w.gh.Intercept(func(call sandbox.Call) sandbox.Fault {
		if !call.App || !call.Git && !strings.HasSuffix(call.Path, "/pulls/1") {
			return sandbox.Fault{}
		}
		if _, again := failed.LoadOrStore([2]bool{call.Git, len(call.Refs) > 0}, true); again {
			return sandbox.Fault{}
		}
		return sandbox.Fault{Status: http.StatusInternalServerError}
	})
	w.start()
	p := w.open("a")
	w.approve(p)
	w.wantMerged(p)
	w.open("b").say("admin", "/freeze cutting 1.2")
	w.until("the announcement is given up", func() bool { return strings.Contains(w.log.String(), "gave up an announcement") })
	w.stop()

	log := w.log.String()
	if id := strings.Fields(labelled.String())[0]; strings.Count(log, "delivery="+id) < 2 || !strings.Contains(log, "run failed") {
		t.Errorf("the log must follow delivery %s from its arrival to its reading, and show the faults", id)
	}
	keyLine := strings.Split(w.settings.PrivateKey, "\n")[2]
	secrets := append(strings.Fields(tokens.String()), w.gh.WebhookSecret(), oldSecret, w.gh.ClientSecret(), keyLine, "chat-secret", "ghs_")
	for _, secret := range secrets {
		if strings.Contains(log, secret) {
			t.Errorf("the log holds the secret %q", secret)
		}
	}
}
