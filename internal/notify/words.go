package notify

import (
	"fmt"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/submit-queue/submit-queue/internal/stall"
	"github.com/submit-queue/submit-queue/internal/state"
)

// maxQuote is how many characters of someone's text an announcement holds.
const maxQuote = 300

// subject is the queue that an announcement is about. Its methods write Slack's markup.
type subject struct {
	repo      state.Repository
	queue     *state.Queue
	publicURL string
}

func (s subject) checkpoint(topic string) string {
	return fmt.Sprintf("announced/%d/%s/%s", s.repo.ID, topic, s.queue.Branch)
}

func (s subject) moment(m state.Moment) string {
	var by string
	if m.Actor != "" {
		by = " by " + quote(m.Actor)
	}
	switch m.Kind {
	case state.MomentBroken:
		return s.say("is broken: %s fails on the branch alone. Nobody is ejected meanwhile, and a pull request that repairs it can land.", quote(m.Subject))
	case state.MomentRepaired:
		return s.say("is repaired: it passes again.")
	case state.MomentInterrupted:
		return s.say("may hold untested code: a landing was interrupted at %s, because %s. The branch is tested before anything else lands.",
			quote(m.Commit.Short()), quote(m.Subject))
	case state.MomentFrozen:
		if m.Subject != "" {
			by += ": " + quote(m.Subject)
		}
		return s.say("was frozen%s. Only critical fixes land.", by)
	default:
		return s.say("was unfrozen%s.", by)
	}
}

func (s subject) stalled(watch stall.Watch, now time.Time) string {
	cause := "The server's log may say why."
	if trouble := s.repo.Ledger.Trouble; trouble != nil {
		cause = "The last error was " + quote(trouble.Cause) + "."
	}
	idle := now.Sub(watch.Since).Round(time.Second)
	return s.say("has stalled: pull requests are ready, but %s for %s. %s", watch.Lack(), idle, cause)
}

func (s subject) unstalled() string { return s.say("is no longer stalled.") }

// say names the queue before a sentence about it, and links to it after.
func (s subject) say(format string, args ...any) string {
	text := quote(s.queue.Branch) + " of " + quote(s.repo.FullName()) + " " + fmt.Sprintf(format, args...)
	if s.publicURL == "" {
		return text
	}
	page := fmt.Sprintf("%s/repos/%s/%s?branch=%s",
		s.publicURL, url.PathEscape(string(s.repo.Owner)), url.PathEscape(s.repo.Name), url.QueryEscape(string(s.queue.Branch)))
	return text + " <" + escapes.Replace(page) + "|See the queue>"
}

// escapes are those that Slack asks for. They keep text from becoming a link or a mention.
var escapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// quote puts someone's text in a code span, on one line. There it formats nothing, and the
// services that read a bare @name as a mention leave it alone.
func quote[T ~string](text T) string {
	line := strings.Join(strings.FieldsFunc(string(text), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.In(r, unicode.Cc, unicode.Bidi_Control)
	}), " ")
	if runes := []rune(line); len(runes) > maxQuote {
		line = string(runes[:maxQuote]) + "…"
	}
	return "`" + escapes.Replace(strings.ReplaceAll(line, "`", "'")) + "`"
}
