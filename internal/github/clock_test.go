package github

import (
	"net/http"
	"regexp"
	"testing"
	"time"
)

func TestARefusedJWTNamesTheClock(t *testing.T) {
	t.Parallel()
	const (
		early   = "'Issued at' claim ('iat') must be an Integer representing the time that the assertion was issued"
		expired = "'Expiration time' claim ('exp') must be a numeric value representing the future time at which the assertion expires"
	)
	for _, c := range []struct {
		says   string
		theirs time.Duration
		want   string
	}{
		{early, -time.Hour, `clock is 1h0m\d+s ahead of GitHub's`},
		{expired, time.Hour + time.Minute, `clock is 1h0m\d+s behind GitHub's`},
	} {
		s := newStub(t)
		refuse := answer(http.StatusUnauthorized, message(c.says), "Date", time.Now().Add(c.theirs).UTC().Format(http.TimeFormat))
		s.handle("GET /app", refuse)
		s.handle("POST /app/installations/7/access_tokens", refuse)
		_, asApp := s.app.Identity(t.Context())
		_, asInstallation := s.app.Repositories(t.Context(), 7)
		for _, err := range []error{asApp, asInstallation} {
			if err == nil || !regexp.MustCompile(c.want).MatchString(err.Error()) {
				t.Errorf("got %v, want %s", err, c.want)
			}
		}
	}
}
