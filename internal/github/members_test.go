package github

import "testing"

func TestOnlyGitHubsYesMakesAnInsider(t *testing.T) {
	for _, test := range []struct {
		collaborator, member int
		insider, fails       bool
	}{
		{collaborator: 204, member: 500, insider: true},
		{collaborator: 404, member: 204, insider: true},
		{collaborator: 404, member: 404},
		{collaborator: 403, member: 302},
		{collaborator: 200, member: 204, fails: true},
		{collaborator: 404, member: 502, fails: true},
	} {
		s := newStub(t)
		s.handle("GET "+widgets+"/collaborators/ann", answer(test.collaborator, ""))
		s.handle("GET /orgs/acme/members/ann", answer(test.member, "", "Location", s.url+"/api/v3/orgs/acme/public_members/ann"))
		if insider, err := s.repo.Insider(t.Context(), "ann"); insider != test.insider || (err != nil) != test.fails {
			t.Errorf("%+v: got %t and %v", test, insider, err)
		}
	}
}
