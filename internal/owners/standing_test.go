package owners

import (
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/queue"
)

func TestStandingIsTheMostForAnyChangedFile(t *testing.T) {
	tree := load(map[string]string{
		"OWNERS_ALIASES": "aliases: {readers: [Rui]}",
		"OWNERS":         "approvers: [root]\nreviewers: [readers, ari]",
		"api/OWNERS":     "approvers: [ari]\noptions: {no_parent_owners: true}\nfilters: {'\\.md$': {reviewers: [dana]}}",
		"odd/OWNERS":     "reviewers: [{name: x}, olga]",
		"bad/OWNERS":     "aprovers: [root]",
	})
	for _, test := range []struct {
		login queue.Login
		files string
		want  Standing
	}{
		{"rui", "docs/a", StandingReviewer},
		{"rui", "api/a", StandingNone},
		{"ari", "a api/a", StandingApprover},
		{"dana", "api/a.go", StandingNone},
		{"dana", "api/a.go api/a.md", StandingReviewer},
		{"readers", "a", StandingNone},
		{"olga", "odd/a", StandingReviewer},
		{"root", "odd/a", StandingApprover},
		{"root", "bad/a", StandingNone},
	} {
		if got := tree.Standing(test.login, strings.Fields(test.files)); got != test.want {
			t.Errorf("%s to %s: got %d, want %d", test.login, test.files, got, test.want)
		}
	}
}
