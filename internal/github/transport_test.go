package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

// class names an error as a caller would tell it apart.
func class(err error) string {
	if _, ok := errors.AsType[*RateLimitError](err); ok {
		return "limited"
	}
	if refused, ok := errors.AsType[*RefusedError](err); ok {
		return strings.TrimSpace("refused " + string(refused.Kind))
	}
	for name, target := range map[string]error{
		"not found": ErrNotFound, "moved": ErrMoved, "gone": ErrGone, "read-only": ErrReadOnly,
		"head moved": ErrHeadMoved, "too large": ErrTooLarge, "ok": nil,
	} {
		if errors.Is(err, target) {
			return name
		}
	}
	return "transient"
}

func budgetHeaders(remaining int, reset time.Time) []string {
	return []string{"X-RateLimit-Limit", "5000", "X-RateLimit-Remaining", strconv.Itoa(remaining), "X-RateLimit-Reset", fmt.Sprint(reset.Unix())}
}

func TestFailuresAreClassified(t *testing.T) {
	for name, tc := range map[string]struct {
		reply      http.HandlerFunc
		want, says string
	}{
		"a proxy's page":   {answer(502, "<html>"), "transient", "502: Bad Gateway"},
		"a cut-off answer": {answer(201, `{"id":`), "transient", ""},
		"missing":          {answer(404, message("Not Found")), "not found", ""},
		"renamed":          {answer(301, "", "Location", "/api/v3/repositories/1/issues/1/comments"), "moved", ""},
		"renamed, 307":     {answer(307, "", "Location", "/api/v3/repositories/1/issues/1/comments"), "moved", ""},
		"suspended":        {answer(403, message("This installation has been suspended")), "gone", ""},
		"named permission": {answer(403, message("Resource not accessible by integration"), "X-Accepted-GitHub-Permissions", "issues=write; pull_requests=write"), "refused", "issues=write or pull_requests=write"},
		"permission":       {answer(403, message("Resource not accessible by integration")), "refused", "issues=write"},
		"invalid":          {answer(422, `{"message":"Validation Failed","errors":[{"field":"body","code":"missing"},"plain"]}`), "refused", "Validation Failed: body missing: plain"},
		"too quick":        {answer(422, `{"message":"Validation Failed","errors":[{"message":"was submitted too quickly"}]}`), "limited", ""},
		"always 401":       {answer(401, message("Bad credentials")), "transient", "rejected the App's token"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStub(t)
			s.app.host.retries.patience = 100 * time.Millisecond
			s.handle("POST "+widgets+"/issues/1/comments", tc.reply)
			_, err := s.repo.Comment(t.Context(), 1, "hello")
			equal(t, class(err), tc.want)
			if !strings.Contains(err.Error(), tc.says) || strings.Contains(err.Error(), "ghs_") {
				t.Errorf("error %q should say %q and hold no token", err, tc.says)
			}
		})
	}
}

func TestRateLimitsSilenceOneInstallation(t *testing.T) {
	reset := time.Now().Add(20 * time.Minute)
	skewed := time.Now().Add(-3 * time.Hour)
	for name, tc := range map[string]struct {
		reply http.HandlerFunc
		wait  time.Duration
	}{
		"primary, 403":      {answer(403, message("API rate limit exceeded"), budgetHeaders(0, reset)...), 20 * time.Minute},
		"primary, 429":      {answer(429, "", budgetHeaders(0, reset)...), 20 * time.Minute},
		"secondary, 403":    {answer(403, "", append(budgetHeaders(4000, reset), "Retry-After", "300")...), 5 * time.Minute},
		"secondary, 429":    {answer(429, "", "Retry-After", "300"), 5 * time.Minute},
		"only the message":  {answer(403, message("You have exceeded a secondary rate limit"), budgetHeaders(4000, reset)...), time.Minute},
		"clocks that stray": {answer(403, "", append(budgetHeaders(0, skewed.Add(10*time.Minute)), "Date", skewed.UTC().Format(http.TimeFormat))...), 10 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStub(t)
			s.handle("GET "+widgets+"/labels", tc.reply)
			for _, ctx := range []context.Context{t.Context(), t.Context(), WithWorth(t.Context(), WorthLanding)} {
				_, err := s.repo.Labels(ctx)
				limit, ok := errors.AsType[*RateLimitError](err)
				if !ok || (time.Until(limit.Until)-tc.wait).Abs() > 30*time.Second {
					t.Fatalf("got %v, want a wait of %s", err, tc.wait)
				}
			}
			equal(t, len(s.takeCalls()), 1)

			s.handle("GET /repos/other/gadgets/labels", answer(200, "[]"))
			must(s.app.Repo(Repository{Installation: 8, Owner: "other", Name: "gadgets"}).Labels(t.Context()))
		})
	}
}

func TestUnexplainedLimitsBackOffUntilASuccess(t *testing.T) {
	var l limits
	now := time.Now()
	var waits []time.Duration
	strike := func() {
		until := l.exceeded(http.Header{}, "", now)
		equal(t, l.exceeded(http.Header{}, "", now), until) // a call in flight beside it
		waits, now = append(waits, until.Sub(now)/time.Minute), until.Add(time.Second)
		equal(t, l.opens(claim{}, now), time.Time{})
	}
	for range 6 {
		strike()
	}
	l.record(claim{}, &http.Response{StatusCode: http.StatusOK}, now)
	strike()
	equal(t, waits, []time.Duration{1, 2, 4, 8, 16, 16, 1})
}

func TestTheLastOfTheBudgetIsForLanding(t *testing.T) {
	var seen []Call
	s := newStub(t, func(o *Options) { o.Observe = func(c Call) { seen = append(seen, c) } })
	s.handle("GET "+widgets+"/labels", answer(200, "[]", budgetHeaders(400, time.Now().Add(time.Hour))...))
	must(s.repo.Labels(t.Context()))
	_, err := s.repo.Labels(t.Context())
	equal(t, class(err), "limited")
	must(s.repo.Labels(WithWorth(t.Context(), WorthLanding)))

	equal(t, len(seen), 3) // the token and two reads
	equal(t, []int{int(seen[2].Installation), seen[2].Status, seen[2].Budget.Remaining}, []int{7, 200, 400})
}

func TestGraphQLHasItsOwnLimitAndReportsItWithStatus200(t *testing.T) {
	s := newStub(t)
	s.handle("POST /api/graphql", answer(200, `{"errors":[{"type":"RATE_LIMITED","message":"API rate limit exceeded"}]}`, budgetHeaders(0, time.Now().Add(time.Hour))...))
	s.get("/labels", "[]")
	for range 2 {
		_, err := s.repo.ReviewGate(t.Context(), 1)
		equal(t, class(err), "limited")
	}
	must(s.repo.Labels(t.Context()))
	equal(t, len(s.takeCalls()), 2)
}

func TestReadOnlyStillReads(t *testing.T) {
	s := newStub(t, func(o *Options) { o.ReadOnly = true })
	s.handle("POST /api/graphql", answer(200, `{"data":{"repository":{"pullRequest":{"reviewDecision":null}}}}`))
	equal(t, must(s.repo.ReviewGate(t.Context(), 1)), ReviewGate{})
	_, mergeErr := s.repo.Merge(t.Context(), 1, MergeRequest{Head: "abc"})
	for _, err := range []error{
		mergeErr, s.repo.Close(t.Context(), 1), s.repo.AddLabels(t.Context(), 1, "lgtm"),
		s.repo.RemoveLabel(t.Context(), 1, "access_tokens"), s.app.Redeliver(t.Context(), Delivery{Attempt: 1}),
		s.repo.client.graphQL(t.Context(), repeatUnheard, map[string]string{"query": "mutation { a }"}, nil),
	} {
		equal(t, class(err), "read-only")
	}
	equal(t, len(s.takeCalls()), 1)
}

func TestCallsAreBoundedAndEndWithTheirContext(t *testing.T) {
	s := newStub(t)
	arrived := make(chan struct{}, 2*maxRoutine)
	s.handle("GET "+widgets+"/labels", func(_ http.ResponseWriter, r *http.Request) {
		arrived <- struct{}{}
		<-r.Context().Done()
	})
	ctx, cancel := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	start := time.Now()
	for range maxRoutine {
		wg.Go(func() {
			_, err := s.repo.Labels(ctx)
			equal(t, errors.Is(err, context.Canceled), true)
		})
		<-arrived
	}
	brief, stop := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer stop()
	_, err := s.repo.Labels(brief)
	equal(t, errors.Is(err, context.DeadlineExceeded), true)
	equal(t, len(arrived) == 0 || time.Since(start) >= routineTime, true)

	// Calls that hang give up their slots in the end.
	s.handle("GET "+widgets+"/pulls", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("[]")) })
	_, err = s.repo.OpenPulls(ctx)
	equal(t, err, nil)
	equal(t, time.Since(start) < callTimeout, true)
	cancel()
	wg.Wait()
}

func TestAPageThatAppearsAfterAFullOneIsFound(t *testing.T) {
	s := newStub(t)
	var grown atomic.Bool
	s.handle("GET "+widgets+"/labels", func(w http.ResponseWriter, r *http.Request) {
		switch first := r.FormValue("page") == "1"; {
		case first && r.Header.Get("If-None-Match") == `"full"`:
			w.WriteHeader(http.StatusNotModified)
		case first:
			answer(200, "["+strings.Repeat(`{"name":"a"},`, pageSize-1)+`{"name":"a"}]`, "ETag", `"full"`)(w, r)
		case grown.Load():
			answer(200, `[{"name":"new"}]`)(w, r)
		default:
			answer(200, "[]")(w, r)
		}
	})
	equal(t, len(must(s.repo.Labels(t.Context()))), pageSize)
	grown.Store(true)
	equal(t, len(must(s.repo.Labels(t.Context()))), pageSize+1)
}

func TestACachedAnswerIsNeverServedUnconfirmed(t *testing.T) {
	s := newStub(t)
	s.handle("GET "+widgets+"/labels", answer(200, `[{"name":"a"}]`, "ETag", `"1"`, "Cache-Control", "max-age=60"))
	must(s.repo.Labels(t.Context()))
	s.handle("GET "+widgets+"/labels", answer(503, ""))
	labels, err := s.repo.Labels(t.Context())
	equal(t, class(err), "transient")
	equal(t, labels, nil)
}

func TestOnePathCanBeReadIntoTwoTypes(t *testing.T) {
	s := newStub(t)
	s.handle("GET "+widgets, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("If-None-Match") != "" {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		answer(200, `{"name":"widgets","merge_commit_title":"PR_TITLE"}`, "ETag", `"1"`)(w, r)
	})
	for range 2 {
		equal(t, must(get[repositoryJSON](t.Context(), s.repo.client, s.repo.path(""))).Name, "widgets")
		equal(t, must(s.repo.MergeSettings(t.Context())).MergeTitle, "PR_TITLE")
	}
}

func keyOf(path string) cacheKey { return cacheKey{question: question{path: path}} }

func TestTheCacheKeepsWithinItsBytes(t *testing.T) {
	c := newShelf(10_000)
	key := func(i int) cacheKey { return keyOf(strconv.Itoa(i)) }
	for i := range 100 {
		c.put(key(i), cached{value: make([]byte, 1000)})
		c.put(key(i), cached{value: make([]byte, 700)})
		c.get(key(0))
	}
	c.put(key(99), cached{value: make([]byte, 20_000)})
	for i, want := range map[int]bool{0: true, 1: false, 98: true, 99: false} {
		_, kept := c.get(key(i))
		equal(t, kept, want)
	}
	size := 0
	for _, k := range c.entries.Keys() {
		value, _ := c.entries.Peek(k)
		size += weight(k, value)
	}
	if c.size != size || size > c.limit {
		t.Errorf("holds %d bytes and counts %d, with a limit of %d", size, c.size, c.limit)
	}
}

func TestLargeAnswersPushOutNoSmallOne(t *testing.T) {
	c, small, grown := newCache(), keyOf("small"), keyOf("grown")
	large := make([]byte, largeBytes/4)
	c.put(small, cached{etag: "kept"})
	c.put(grown, cached{etag: "old"})
	for i := range 10 {
		c.put(keyOf(strconv.Itoa(i)), cached{value: large})
	}
	c.put(grown, cached{etag: "new", value: large})
	for key, want := range map[cacheKey]string{small: "kept", grown: "new"} {
		got, _ := c.get(key)
		equal(t, got.etag, want)
	}
}

func TestUsersTextStaysWithinItsPartOfTheURL(t *testing.T) {
	s := newStub(t)
	for label, escaped := range map[string]string{"do-not-merge/hold": "do-not-merge%2Fhold", "..": "%2E%2E", "a?b#c 100%": "a%3Fb%23c%20100%25"} {
		s.handle("DELETE "+widgets+"/issues/1/labels/"+escaped, answer(200, "[]"))
		ok(t, s.repo.RemoveLabel(t.Context(), 1, label))
	}
	s.get("/git/ref/heads/release/%231%25", `{"object":{"sha":"abc"}}`)
	equal(t, must(s.repo.Tip(t.Context(), "release/#1%")), queue.SHA("abc"))
}

func TestAddresses(t *testing.T) {
	for web, want := range map[string][]string{
		"https://github.com/":      {"https://api.github.com/", "https://api.github.com/graphql"},
		"https://acme.ghe.com":     {"https://api.acme.ghe.com/", "https://api.acme.ghe.com/graphql"},
		"https://git.example:8443": {"https://git.example:8443/api/v3/", "https://git.example:8443/api/graphql"},
	} {
		h := must(newHost(web))
		equal(t, []string{h.rest.String(), h.graphQL}, want)
	}
	for _, bad := range []string{"", "github.com", "ssh://git.example", "https://me:hunter2@git.example"} {
		if _, err := newHost(bad); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v", bad, err)
		}
	}
}
