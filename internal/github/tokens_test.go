package github

import (
	"net/http"
	"sync"
	"testing"
	"time"
)

// age makes a repository's tokens older.
func age(r *Repo, by time.Duration) {
	t := r.client.transport.tokens
	t.mu.Lock()
	defer t.mu.Unlock()
	t.renew, t.compared = t.renew.Add(-by), t.compared.Add(-by)
	for _, held := range []*token{t.current, t.next} {
		if held != nil {
			held.minted, held.end = held.minted.Add(-by), held.end.Add(-by)
		}
	}
}

func TestADeadTokenIsReplacedOnceForEveryone(t *testing.T) {
	s := newStub(t)
	equal(t, must(s.repo.Token(t.Context())), "ghs_1")
	age(s.repo, time.Minute)
	s.handle("POST "+widgets+"/issues/1/comments", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer ghs_1" {
			answer(401, message("Bad credentials"))(w, r)
			return
		}
		answer(201, `{"id":5}`)(w, r)
	})
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() { equal(t, must(s.repo.Comment(t.Context(), 1, "hello")), 5) })
	}
	wg.Wait()
	for _, call := range s.takeCalls() {
		equal(t, call, "POST "+widgets+`/issues/1/comments {"body":"hello"}`)
	}
	equal(t, must(s.repo.Token(t.Context())), "ghs_2")
	age(s.repo, time.Minute)
	s.repo.TokenRefused("ghs_2")
	equal(t, must(s.repo.Token(t.Context())), "ghs_3")
}

func TestAYoungTokenIsTriedAgainAndNotReplaced(t *testing.T) {
	s := newStub(t)
	refusal := answer(401, message("Bad credentials"))
	s.handle("GET "+widgets+"/labels", after(refusal, refusal, answer(200, "[]")))
	must(s.repo.Labels(t.Context()))
	s.repo.TokenRefused("ghs_1")
	equal(t, must(s.repo.Token(t.Context())), "ghs_1")
	equal(t, s.repo.TokenIsYoung("ghs_1"), true)
	age(s.repo, tokenYouth)
	equal(t, s.repo.TokenIsYoung("ghs_1"), false)
}

func TestATokensSuccessorAgesBeforeItIsUsed(t *testing.T) {
	s := newStub(t)
	minting := s.repo.client.transport.tokens.minting
	tokenAfter := func(d time.Duration) string {
		age(s.repo, d)
		secret := must(s.repo.Token(t.Context()))
		ok(t, minting.Acquire(t.Context(), 1)) // which waits for a renewal
		minting.Release(1)
		return secret
	}
	equal(t, tokenAfter(0), "ghs_1")
	equal(t, tokenAfter(55*time.Minute), "ghs_1")
	equal(t, s.minted, 1)
	equal(t, tokenAfter(90*time.Second), "ghs_1")
	equal(t, tokenAfter(0), "ghs_1")
	equal(t, s.minted, 2)
	equal(t, tokenAfter(tokenYouth), "ghs_2")
	equal(t, tokenAfter(2*time.Hour), "ghs_3")
}

func TestATokenThatLacksAPermissionIsReplacedOnlyAfterAGrant(t *testing.T) {
	s := newStub(t)
	s.handle("GET "+widgets+"/labels", answer(403, message("Resource not accessible by integration")))
	s.handle("GET /app/installations/7", after(answer(200, `{"permissions":{}}`), answer(200, `{"permissions":{"issues":"read"}}`)))
	tokenAfterRefusal := func(d time.Duration) string {
		age(s.repo, d)
		_, err := s.repo.Labels(t.Context())
		equal(t, class(err), "refused")
		return must(s.repo.Token(t.Context()))
	}
	equal(t, tokenAfterRefusal(0), "ghs_1")
	equal(t, tokenAfterRefusal(time.Minute), "ghs_1")
	equal(t, tokenAfterRefusal(0), "ghs_1")
	equal(t, tokenAfterRefusal(time.Minute), "ghs_2")
}
