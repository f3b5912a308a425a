// Package message holds the sentences that people read in checks, comments and replies. Pages
// and API answers take theirs from it too, so they all give the same answer.
package message

import (
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/internal/markdown"
	"github.com/submit-queue/submit-queue/queue"
)

const maxListed = 10

// Code wraps someone else's text in a Markdown code span that it cannot break out of, and in
// which it links and mentions nothing.
func Code(text string) string { return markdown.Code(text) }

// Codes lists texts as "`a`, `b` and `c`".
func Codes[T ~string](texts []T) string {
	return list(texts, func(t T) string { return Code(string(t)) })
}

// EveryCode lists all the choices that there are, where Codes would stop at a few.
func EveryCode[T ~string](choices []T) string {
	words := make([]string, len(choices))
	for i, choice := range choices {
		words[i] = Code(string(choice))
	}
	return joined(words)
}

func numbers(prs []queue.Number) string { return list(prs, queue.Number.String) }

func list[T any](items []T, word func(T) string) string {
	var words []string
	for _, item := range items[:min(len(items), maxListed)] {
		words = append(words, word(item))
	}
	if more := len(items) - maxListed; more > 0 {
		words = append(words, fmt.Sprintf("%d more", more))
	}
	return joined(words)
}

func joined(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " and " + words[len(words)-1]
}

// agree picks the form that goes with a count.
func agree(n int, one, many string) string {
	if n == 1 {
		return one
	}
	return many
}

var unsafeInLink = strings.NewReplacer("(", "%28", ")", "%29", "<", "%3C", ">", "%3E", " ", "%20", "`", "%60", `\`, "%5C", `"`, "%22")

// WebURL gives the address in a form that is safe in Markdown, or "" if it is no web address.
func WebURL(raw string) string {
	u, err := url.Parse(raw)
	if err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return ""
	}
	return unsafeInLink.Replace(u.String())
}

// link makes Markdown text a link, if there is somewhere to go.
func link(text, address string) string {
	if address = WebURL(address); address == "" {
		return text
	}
	return "[" + text + "](" + address + ")"
}

// checkLink marks a check that passed without testing anything.
func checkLink(c queue.Check) string {
	text := link(Code(c.Name), c.URL)
	if c.State == queue.CheckSkipped || c.State == queue.CheckNeutral {
		text += " (" + string(c.State) + ")"
	}
	return text
}

// Clock gives a time to the minute.
func Clock(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }
