package github

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// after gives the first answers in turn, and then the last one for good.
func after(answers ...http.HandlerFunc) http.HandlerFunc {
	var n atomic.Int64
	return func(w http.ResponseWriter, r *http.Request) { answers[min(int(n.Add(1)), len(answers))-1](w, r) }
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func TestAFailedReadCostsOneCall(t *testing.T) {
	for name, failure := range map[string]http.HandlerFunc{
		"an error": answer(502, "<html>"), "no answer": hangUp, "an empty answer": answer(200, ""), "half an answer": answer(200, `[{"na`),
	} {
		t.Run(name, func(t *testing.T) {
			s := newStub(t)
			s.handle("GET "+widgets+"/labels", after(failure, answer(200, `[{"name":"a"}]`)))
			equal(t, must(s.repo.Labels(t.Context())), []string{"a"})
			equal(t, len(s.takeCalls()), 2)
		})
	}
}

func TestQueriesAndMintsAreRetried(t *testing.T) {
	s := newStub(t)
	s.handle("POST /app/installations/7/access_tokens", after(answer(500, ""), answer(201, `{"token":"ghs_1","expires_at":"2100-01-01T00:00:00Z"}`)))
	s.handle("POST /api/graphql", after(
		answer(200, `{"data":null,"errors":[{"message":"Something went wrong while executing your query."}]}`),
		answer(200, `{"data":{"repository":{"pullRequest":{"reviewDecision":null}}}}`),
	))
	equal(t, must(s.repo.ReviewGate(t.Context(), 1)), ReviewGate{})
}

func TestOnlyWritesThatAreSafeToRepeatAreRepeated(t *testing.T) {
	s, ctx := newStub(t), t.Context()
	s.get("/pulls/1", `{"number":1,"state":"open"}`)
	for _, tc := range []struct {
		route string
		write func() error
		want  string
	}{
		{"PATCH /check-runs/1", func() error { return s.repo.UpdateCheck(ctx, 1, CheckReport{}) }, "ok"},
		{"POST /issues/comments/1/reactions", func() error { return s.repo.React(ctx, 1) }, "ok"},
		{"POST /labels", func() error { return s.repo.CreateLabel(ctx, Label{Name: "a"}) }, "ok"},
		{"POST /check-runs", func() error { _, err := s.repo.CreateCheck(ctx, "abc", CheckReport{}); return err }, "transient"},
		{"POST /issues/1/comments", func() error { _, err := s.repo.Comment(ctx, 1, "a"); return err }, "transient"},
		{"POST /issues/1/labels", func() error { return s.repo.AddLabels(ctx, 1, "a") }, "transient"},
		{"DELETE /issues/1/labels/a", func() error { return s.repo.RemoveLabel(ctx, 1, "a") }, "transient"},
		{"POST /pulls", func() error { _, err := s.repo.OpenPull(ctx, "a", "main", "", ""); return err }, "transient"},
		{"PUT /pulls/1/merge", func() error { _, err := s.repo.Merge(ctx, 1, MergeRequest{Head: "abc"}); return err }, "transient"},
	} {
		method, path, _ := strings.Cut(tc.route, " ")
		s.handle(method+" "+widgets+path, after(answer(502, ""), answer(200, "{}")))
		equal(t, tc.route+": "+class(tc.write()), tc.route+": "+tc.want)
	}
}

func TestAMergeIsNotSentAgainEvenWithAnotherToken(t *testing.T) {
	s := newStub(t)
	s.get("/pulls/1", `{"number":1,"state":"open"}`)
	s.handle("PUT "+widgets+"/pulls/1/merge", after(answer(401, message("Bad credentials")), answer(200, `{"sha":"def"}`)))
	_, err := s.repo.Merge(t.Context(), 1, MergeRequest{Head: "abc"})
	equal(t, class(err), "transient")
}

func TestAnOutageIsNotMadeWorse(t *testing.T) {
	s := newStub(t)
	s.handle("GET "+widgets+"/labels", answer(503, ""))
	s.repo.client.transport.failures.Store(outage - maxTries - 1)
	for _, want := range []int{maxTries, 1, 1} {
		_, err := s.repo.Labels(t.Context())
		equal(t, class(err), "transient")
		equal(t, len(s.takeCalls()), want)
	}
}

func TestRetryAfterOnAnErrorIsHonoured(t *testing.T) {
	s := newStub(t)
	s.handle("GET "+widgets+"/labels", after(answer(503, "", "Retry-After", "1"), answer(200, "[]"), answer(503, "", "Retry-After", "600")))
	start := time.Now()
	must(s.repo.Labels(t.Context()))
	equal(t, time.Since(start) >= time.Second, true)
	for _, want := range []string{"transient", "limited"} {
		_, err := s.repo.Labels(t.Context())
		equal(t, class(err), want)
	}
	equal(t, len(s.takeCalls()), 3)
}
