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
