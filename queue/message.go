package queue

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/submit-queue/submit-queue/config"
)

// Message is the commit message with which a pull request lands.
type Message struct {
	PR PullRequest
	// Batch is the pull request's own batch in merge order, itself included.
	Batch  []Number
	Method config.Method
	// CherryPickURL is where the sentence points for help with cherry-picks, or "" for nowhere.
	CherryPickURL string
	// DefaultBranch says whether it lands on the default branch. Only there is the link given.
	DefaultBranch bool
	// CoAuthors, each "Name <email>", are credited in a squash.
	CoAuthors []string
	// Commits, oldest first, are those that a squash replaces. It keeps their authors and trailers.
	Commits []Commit
	// Way is how it lands, which decides who the author of a squash is.
	Way config.Landing
	// Template shapes it, and may name the Approvers.
	Template  config.Message
	Approvers []Login
	// Note is a release note's block to open the body with, where the template would lose the note.
	Note string
}

// String returns the whole message, without a final newline.
func (m Message) String() string { return paragraphs(m.Subject(), m.Body()) }

// Subject returns the message's first line.
func (m Message) Subject() string {
	return cmp.Or(oneLine(fill(m.Template.Subject, m.values(), nil)), m.standardSubject())
}

// standardSubject has the form that GitHub gives it for the method.
func (m Message) standardSubject() string {
	if m.Method == config.MethodSquash {
		return oneLine(fmt.Sprintf("%s (%s)", oneLine(m.PR.Title), m.PR.Number))
	}
	// GitHub names no owner once the fork is deleted.
	owner := cmp.Or(m.PR.HeadOwner, m.PR.Author, "unknown")
	return oneLine(fmt.Sprintf("Merge pull request %s from %s/%s", m.PR.Number, owner, m.PR.HeadBranch))
}

// Body returns all that follows the subject and its blank line.
func (m Message) Body() string {
	body := m.standardBody()
	if m.Template.Body != nil {
		body = m.templatedBody(*m.Template.Body)
	}
	// It is defused as a whole, since two harmless parts could join up to a marker.
	return m.numbered(Defuse(paragraphs(disown(m.Note, ownKeys(m.Template)), body)))
}

func (m Message) standardBody() string {
	text := paragraphs(oneLine(m.PR.Title), description(m.PR.Body))
	if m.Method == config.MethodSquash {
		text = m.squashBody()
	}
	return paragraphs(m.Sentence(), disown(text, ownKeys(m.Template)))
}

// Sentence returns the line that says who merged it, with what, and how to cherry-pick it.
func (m Message) Sentence() string {
	sentence := "Automatic merge from submit-queue"
	if len(m.Batch) > 1 {
		numbers := make([]string, len(m.Batch))
		for i, n := range m.Batch {
			numbers[i] = strconv.Itoa(int(n))
		}
		sentence += " (batch tested with PRs " + strings.Join(numbers, ", ") + ")"
	}
	switch {
	case m.CherryPickURL == "":
		return sentence
	case !m.DefaultBranch:
		return sentence + "."
	default:
		return sentence + ". If you want to cherry-pick this change to another branch, " +
			`please follow the instructions <a href="` + oneLine(m.CherryPickURL) + `">here</a>.`
	}
}

var (
	reviewableBlock = regexp.MustCompile(`(?s)<!-- Reviewable:start -->.*<!-- Reviewable:end -->`)
	htmlComment     = regexp.MustCompile(`(?s)<!--.*?-->\n?`)
)

// description returns a pull request's body without what its readers never saw.
func description(body string) string {
	body = reviewableBlock.ReplaceAllString(plain(body), "")
	return strings.TrimSpace(htmlComment.ReplaceAllString(body, ""))
}

// skippable is what CI services accept beside the word "skip".
const skippable = `(?:ci|cd|actions|appveyor|azp|azure[ -]?pipelines|cf-pages|circle(?:[ -]?ci)?|netlify|travis(?:[ -]?ci)?)`

var (
	skipMarker  = regexp.MustCompile(`(?i)\[(\s*(?:skip[\s_-]*` + skippable + `|` + skippable + `[\s_-]*skip|no[\s_-]*ci)\s*)\]`)
	skipStars   = regexp.MustCompile(`(?i)\*\*\*(NO)_(CI)`)
	skipTrailer = regexp.MustCompile(`(?i)(skip)-(checks\s*:)`)
)

// Defuse makes a person's text fit for a commit message. Markers that would make CI skip the
// commit stay readable but lose their effect: "[skip ci]" becomes "(skip ci)". Line ends become
// LF, other control characters but tabs go, and the result is valid UTF-8.
func Defuse(text string) string {
	text = skipMarker.ReplaceAllString(plain(text), "($1)")
	text = skipStars.ReplaceAllString(text, "***$1 $2")
	return skipTrailer.ReplaceAllString(text, "$1 $2")
}

// plain drops what git refuses and what a terminal would obey. Invalid UTF-8 becomes U+FFFD.
func plain(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\r':
			return '\n'
		case unicode.IsControl(r) && r != '\n' && r != '\t':
			return -1
		default:
			return r
		}
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

func oneLine(text string) string {
	return strings.TrimSpace(strings.ReplaceAll(Defuse(text), "\n", " "))
}

func paragraphs(texts ...string) string {
	var kept []string
	for _, text := range texts {
		if text != "" {
			kept = append(kept, text)
		}
	}
	return strings.Join(kept, "\n\n")
}
