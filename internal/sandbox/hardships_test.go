package sandbox_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

func TestSecondaryLimits(t *testing.T) {
	w := newWorld(t)
	label := func(name string) response {
		return w.fetch("POST", "/api/v3"+repo+"/labels", fmt.Sprintf(`{"name": %q}`, name), "Authorization", "token "+w.bot)
	}
	for retryAfter, h := range map[string]sandbox.Hardships{"60": {WritesPerMinute: 1}, "": {WritesPerHour: 1}} {
		w.SetHardships(h)
		w.equal("the first write", label("a"+retryAfter).status, http.StatusCreated)
		second := label("b")
		w.equal("the second", []any{second.status, second.header.Get("Retry-After")}, []any{403, retryAfter})
		w.contains(second.body, "blocked from content creation", "#about-secondary-rate-limits")
		w.do(w.bot, "GET ~/labels")
		w.do("admin", "POST ~/labels", obj{"name": "by a person" + retryAfter})
	}

	w.SetHardships(sandbox.Hardships{PointsPerMinute: 6})
	label("five points")
	w.do(w.bot, "GET ~")
	w.refused(w.bot, "GET ~", nil, 403, "secondary rate limit")
	w.want(w.graphQL(w.bot, "{ viewer { login } }", nil), "errors", "null")

	w.SetHardships(sandbox.Hardships{Concurrent: 1})
	stop := w.Intercept(func(c sandbox.Call) sandbox.Fault {
		if strings.HasSuffix(c.Path, "/labels") {
			w.refused(w.bot, "GET ~", nil, 429, "secondary rate limit")
		}
		return sandbox.Fault{}
	})
	w.do(w.bot, "GET ~/labels")
	stop()
	w.do(w.bot, "GET ~")
}

func TestETagsBelongToAToken(t *testing.T) {
	w := newWorld(t)
	w.SetHardships(sandbox.Hardships{TokenETags: true})
	get := func(token, etag string) response {
		return w.fetch("GET", "/api/v3"+repo, "", "Authorization", "token "+token, "If-None-Match", etag)
	}
	etag := get(w.bot, "").header.Get("ETag")
	w.equal("the same token and another", []int{get(w.bot, etag).status, get(w.Token("acme"), etag).status}, []int{304, 200})
}

func TestAYoungTokenIsRefused(t *testing.T) {
	w := newWorld(t)
	w.SetHardships(sandbox.Hardships{TokenLag: time.Hour})
	young := w.do(w.jwt(), fmt.Sprintf("POST /app/installations/%d/access_tokens", w.InstallationID("acme"))).at("token")
	w.refused(young, "GET ~", nil, 401, "Bad credentials")
	for service, want := range map[string]int{"git-upload-pack": 404, "git-receive-pack": 403} {
		w.equal(service, w.fetch("GET", "/acme/widgets.git/info/refs?service="+service, "", "Authorization", "token "+young).status, want)
	}
	w.do(w.bot, "GET ~")
}

func TestFailingCallsFollowTheSeed(t *testing.T) {
	w := newWorld(t)
	failed := func(round string) (calls []int) {
		w.SetHardships(sandbox.Hardships{FailRate: 0.5, Seed: 7})
		for i := range 40 {
			if _, err := w.try(w.bot, "POST ~/labels", obj{"name": fmt.Sprint(round, i)}); err != nil {
				calls = append(calls, i)
			}
		}
		return calls
	}
	first := failed("a")
	took := slices.DeleteFunc(slices.Clone(first), func(i int) bool {
		_, err := w.try("admin", fmt.Sprint("GET ~/labels/a", i), nil)
		return err != nil
	})
	if len(took) == 0 || len(took) == len(first) || len(first) == 40 {
		t.Errorf("calls %v failed and %v of them took effect; want some of each kind", first, took)
	}
	w.equal("failures with the same seed", failed("b"), first)
}
