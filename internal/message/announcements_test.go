package message

import (
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

func TestUsersTextStaysTextInAnnouncements(t *testing.T) {
	for text, want := range map[string]string{
		"<!channel> & <https://example.com|click>": "`&lt;!channel&gt; &amp; &lt;https://example.com|click&gt;`",
		"` @here *now*\r\n> next\u202eline":        "`' @here *now* &gt; next line`",
		"100%s":                                    "`100%s`",
		strings.Repeat("é", 1000):                  "`" + strings.Repeat("é", maxQuote) + "…`",
	} {
		s := Announcer{Repo: state.Repository{Repository: queue.Repository{Owner: "acme", Name: "widgets"}}, Branch: "a|b>", PublicURL: "https://queue.example.com"}
		got := s.Moment(state.Moment{Kind: state.MomentFrozen, Subject: text})
		if !strings.Contains(got, want) || !strings.HasPrefix(got, "`a|b&gt;`") || !strings.HasSuffix(got, "?branch=a%7Cb%3E|See the queue>") {
			t.Errorf("%q gave %q", text, got)
		}
	}
}

func TestAnEjectionIsAnnouncedWithItsCause(t *testing.T) {
	a := Announcer{Repo: state.Repository{Repository: queue.Repository{Owner: "acme", Name: "widgets"}}, Branch: "main", PublicURL: "https://queue.example.com"}
	for subject, want := range map[string]string{
		"<!here>":                   "#7 was ejected from `main` of `acme/widgets`: `&lt;!here&gt;` failed. <https://queue.example.com/repos/acme/widgets/pulls/7|See why>",
		string(queue.EjectedMethod): ": it cannot be rebased.",
	} {
		if got := a.Moment(state.Moment{Kind: state.MomentEjected, PR: 7, Subject: subject}); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
