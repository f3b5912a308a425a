package message

import (
	"fmt"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/submit-queue/submit-queue/internal/stall"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// maxQuote is how many characters of someone's text an announcement holds.
const maxQuote = 300

// Announcer words the announcements about one queue, in Slack's markup.
type Announcer struct {
	Repo      state.Repository
	Branch    queue.Branch
	PublicURL string
}

// Moment announces something that happened to the queue.
func (a Announcer) Moment(m state.Moment) string {
	var by string
	if m.Actor != "" {
		by = " by " + slackQuote(m.Actor)
	}
	switch m.Kind {
	case state.MomentBroken:
		return a.say("is broken: %s fails on the branch alone. Nobody is ejected meanwhile, and a pull request that repairs it can land.", slackQuote(m.Subject))
	case state.MomentRepaired:
		return a.say("is repaired: it passes again.")
	case state.MomentInterrupted:
		return a.say("may hold untested code: a landing was interrupted at %s, because %s. The branch is tested before anything else lands.",
			slackQuote(m.Commit.Short()), slackQuote(m.Subject))
	case state.MomentFrozen:
		if m.PR != 0 {
			by = " by the merge blocker " + m.PR.String()
		}
		if m.Subject != "" {
			by += ": " + slackQuote(m.Subject)
		}
		return a.say("was frozen%s. Only critical fixes land.", by)
	case state.MomentEjected:
		return a.sayOfPull(m.PR, "was ejected from %s: %s.", a.queue(), ejectedFor(m.Subject, slackQuote))
	case state.MomentReadmitted:
		return a.sayOfPull(m.PR, "is no longer ejected from %s: %s failed on the branch alone too.", a.queue(), slackQuote(m.Subject))
	default:
		return a.say("was unfrozen%s.", by)
	}
}

// Stalled announces that the queue makes no progress.
func (a Announcer) Stalled(watch stall.Watch, now time.Time) string {
	cause := "The server's log may say why."
	if trouble := a.Repo.Ledger.Trouble; trouble != nil {
		cause = "The last error was " + slackQuote(trouble.Cause) + "."
	}
	idle := now.Sub(watch.Since).Round(time.Second)
	return a.say("has stalled: pull requests are ready, but %s for %s. %s", watch.Lack(), idle, cause)
}

// Unstalled announces the end of a stall.
func (a Announcer) Unstalled() string { return a.say("is no longer stalled.") }

// Blocked announces that faults of the set-up keep approved pull requests from merging.
func (a Announcer) Blocked(obstacles []state.Obstacle) string {
	var causes []string
	for _, o := range obstacles {
		causes = append(causes, cannotMerge(o.PRs)+": "+slackQuote(strings.ReplaceAll(Brief(o.Blocker), "`", ""))+".")
	}
	return a.say("is blocked. %s", strings.Join(causes, " "))
}

// Unblocked announces that no such fault is left.
func (a Announcer) Unblocked() string { return a.say("is no longer blocked.") }

func (a Announcer) queue() string {
	return slackQuote(a.Branch) + " of " + slackQuote(a.Repo.FullName())
}

// sayOfPull names a pull request before a sentence about it, and links to it after.
func (a Announcer) sayOfPull(n queue.Number, format string, args ...any) string {
	return n.String() + " " + fmt.Sprintf(format, args...) + a.link(PullPath(a.Repo.Repository, n), "See why")
}

// say names the queue before a sentence about it, and links to it after.
func (a Announcer) say(format string, args ...any) string {
	page := fmt.Sprintf("/repos/%s/%s?branch=%s", url.PathEscape(string(a.Repo.Owner)), url.PathEscape(a.Repo.Name), url.QueryEscape(string(a.Branch)))
	return a.queue() + " " + fmt.Sprintf(format, args...) + a.link(page, "See the queue")
}

// link follows a sentence, where the dashboard has an address.
func (a Announcer) link(page, words string) string {
	if a.PublicURL == "" {
		return ""
	}
	return " <" + slackEscapes.Replace(a.PublicURL+page) + "|" + words + ">"
}

// slackEscapes are those that Slack asks for. They keep text from becoming a link or a mention.
var slackEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// slackQuote puts someone's text in a code span, on one line. There it formats nothing, and the
// services that read a bare @name as a mention leave it alone.
func slackQuote[T ~string](text T) string {
	line := strings.Join(strings.FieldsFunc(string(text), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.In(r, unicode.Cc, unicode.Bidi_Control)
	}), " ")
	if runes := []rune(line); len(runes) > maxQuote {
		line = string(runes[:maxQuote]) + "…"
	}
	return "`" + slackEscapes.Replace(strings.ReplaceAll(line, "`", "'")) + "`"
}
