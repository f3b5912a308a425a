package github

import (
	"net/http"
	"testing"

	"github.com/submit-queue/submit-queue/queue"
)

// listsWidgets scripts an installation with one repository that GitHub calls public.
func (s *stub) listsWidgets() {
	s.handle("GET /installation/repositories", answer(200, `{"repositories":[{"id":1,"name":"widgets","owner":{"login":"acme"}}]}`))
}

func TestARepositoryIsPublicOnlyIfItIsShownWithoutAToken(t *testing.T) {
	for name, tc := range map[string]struct {
		reply   http.HandlerFunc
		private bool
	}{
		"shown":              {answer(200, `{"id":1}`), false},
		"private mode":       {answer(401, message("Must authenticate to access this API.")), true},
		"forbidden":          {answer(403, message("Must authenticate to access this API.")), true},
		"hidden":             {answer(404, message("Not Found")), true},
		"sent to sign in":    {answer(302, "", "Location", "/login"), true},
		"a page to sign in":  {answer(200, "<!doctype html>"), true},
		"another repository": {answer(200, `{"id":2}`), true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStub(t)
			s.listsWidgets()
			s.handle("GET "+widgets, func(w http.ResponseWriter, r *http.Request) {
				equal(t, r.Header.Get("Authorization"), "")
				tc.reply(w, r)
			})
			equal(t, must(s.app.Repositories(t.Context(), 7))[0].Private, tc.private)
		})
	}
}

func TestWithoutAnAnswerARepositoryStaysAsItWas(t *testing.T) {
	s := newStub(t)
	s.listsWidgets()
	s.handle("GET "+widgets, answer(502, ""))
	repositories, err := s.app.Repositories(t.Context(), 7)
	equal(t, class(err), "transient")
	equal(t, repositories[0].Private, true)

	for _, reply := range []http.HandlerFunc{answer(200, `{"id":1}`), answer(502, ""), answer(403, message("API rate limit exceeded"))} {
		s.handle("GET "+widgets, reply)
		equal(t, must(s.app.Repositories(t.Context(), 7))[0].Private, false)
	}
}

func TestGitHubDotComIsTakenAtItsWord(t *testing.T) {
	equal(t, must(newHost("https://GitHub.com/")).dotCom, true)
	equal(t, must(newHost("https://acme.ghe.com")).dotCom, false)

	s := newStub(t) // it fails the test if it is asked about the repository
	s.app.host.dotCom = true
	s.listsWidgets()
	equal(t, must(s.app.Repositories(t.Context(), 7))[0].Private, false)
}

func TestWhomAnAppServes(t *testing.T) {
	organizations, enterprises := Identity{Owner: "acme"}, Identity{Enterprise: "acme"}
	for _, tc := range []struct {
		app     Identity
		account queue.Login
		allowed []string
		want    bool
	}{
		{organizations, "Acme", nil, true},
		{organizations, "other", nil, false},
		{organizations, "other", []string{"*"}, true},
		{enterprises, "acme", nil, false}, // slugs and logins are given out apart
		{enterprises, "acme", []string{"ACME"}, true},
		{enterprises, "", []string{"*"}, false}, // an installation on the enterprise itself
	} {
		if got := tc.app.Serves(tc.account, tc.allowed); got != tc.want {
			t.Errorf("%+v: got %t", tc, got)
		}
	}
}
