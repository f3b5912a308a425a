package publish

import (
	"testing"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// profile makes a repository that consents to the sources.
func profile(id queue.RepoID, audience github.Audience, sources ...queue.RepoID) github.Profile {
	p := github.Profile{Repository: queue.Repository{ID: id}, Audience: audience, Topics: []string{"go"}}
	for _, source := range sources {
		p.Topics = append(p.Topics, Topic(source))
	}
	return p
}

func TestWhoMayBePublishedTo(t *testing.T) {
	const private, internal, public = github.AudiencePrivate, github.AudienceInternal, github.AudiencePublic
	// 3 publishes into 2, and 2 into 1. The ring of 3 and 4 must not make the search endless.
	chain := []github.Profile{profile(1, private, 2), profile(2, private, 3), profile(3, private, 1, 4), profile(4, private, 3)}
	for name, c := range map[string]struct {
		from        github.Audience
		to          github.Profile
		allowPublic bool
		want        state.PublishProblemKind
	}{
		"consent":             {private, profile(9, private, 1), false, ""},
		"none":                {private, profile(9, private), false, state.PublishNoConsent},
		"to another source":   {private, profile(9, private, 11), true, state.PublishNoConsent},
		"private to public":   {private, profile(9, public, 1), false, state.PublishWider},
		"private to internal": {private, profile(9, internal, 1), false, state.PublishWider},
		"internal to public":  {internal, profile(9, public, 1), false, state.PublishWider},
		"allowed":             {private, profile(9, public, 1), true, ""},
		"public to private":   {public, profile(9, private, 1), false, ""},
		"itself":              {private, profile(1, private, 1), false, state.PublishCycle},
		"a ring of three":     {private, chain[2], false, state.PublishCycle},
	} {
		source := Source{Profile: profile(1, c.from, 2), upstream: upstreamOf(chain[0], chain)}
		var got state.PublishProblemKind
		if problem := source.objection(c.to, config.Publication{AllowPublic: c.allowPublic}); problem != nil {
			got = problem.Kind
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
