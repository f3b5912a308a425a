package queue

import (
	"regexp"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/markdown"
)

// Commit is what a squash needs to know of one of the commits that it replaces.
type Commit struct {
	Author  string // "Name <email>"
	Message string
}

const (
	coAuthorKey = "Co-authored-by"
	signOffKey  = "Signed-off-by"
	// Conventional Commits allows a space or a hyphen here, and git only the hyphen.
	breakingKey = "BREAKING-CHANGE"
)

// A trailer is a "Key: value" line, and the lines that continue it.
type trailer struct{ key, value string }

var (
	trailerLine = regexp.MustCompile(`^([A-Za-z0-9][A-Za-z0-9-]*):[ \t]+(\S.*)$`)
	// creditLine allows what GitHub does: no space after the colon.
	creditLine   = regexp.MustCompile(`(?i)^(` + coAuthorKey + `|` + signOffKey + `):[ \t]*(\S.*)$`)
	breakingLine = regexp.MustCompile(`^BREAKING[ -]CHANGE:(.*)$`)
	// divider matches the lines after which "git interpret-trailers" reads no further.
	divider = regexp.MustCompile(`(?m)^(?:---(?:\s|$)|# -{24} >8 -{24}$)`)
)

// Trailers returns the block that ends a squash's message: the description's trailers, the
// commits' breaking changes, sign-offs and co-authors, and their authors, each once.
func (m Message) Trailers() string {
	_, all := splitTrailers(Defuse(description(m.PR.Body)))
	for _, c := range m.Commits {
		message := Defuse(c.Message)
		_, credits := splitCredits(message)
		all = slices.Concat(all, breakingChanges(message), []trailer{{coAuthorKey, oneLine(c.Author)}}, credits)
	}
	for _, author := range m.CoAuthors {
		all = append(all, trailer{coAuthorKey, oneLine(author)})
	}

	seen := map[trailer]bool{{key: coAuthorKey}: true}
	if author := m.squashAuthor(); author != "" {
		seen[trailer{coAuthorKey, author}.identity()] = true
	}
	var lines []string
	for _, t := range all {
		if !seen[t.identity()] {
			seen[t.identity()] = true
			lines = append(lines, t.key+": "+t.value)
		}
	}
	return strings.Join(lines, "\n")
}

// squashAuthor gives the author of the squash itself, who needs no credit, or "" if that is not
// known. We take the first commit's, but GitHub takes whoever opened the pull request.
func (m Message) squashAuthor() string {
	if len(m.Commits) == 0 {
		return ""
	}
	first := m.Commits[0].Author
	if m.Way == config.LandingAPI && slices.ContainsFunc(m.Commits, func(c Commit) bool {
		_, credits := splitCredits(Defuse(c.Message))
		return address(c.Author) != address(first) ||
			slices.ContainsFunc(credits, func(t trailer) bool { return t.key == coAuthorKey && address(t.value) != address(first) })
	}) {
		return ""
	}
	return oneLine(first)
}

// squashBody returns the description, followed by the one block of trailers.
func (m Message) squashBody() string {
	prose, _ := splitTrailers(Defuse(description(m.PR.Body)))
	trailers := m.Trailers()
	if trailers != "" {
		prose = undivided(prose)
	}
	return paragraphs(prose, trailers)
}

// undivided indents the dividers, which Markdown reads as before, so that git finds what follows.
func undivided(text string) string { return divider.ReplaceAllString(text, " $0") }

// identity is equal for two trailers that say the same. A person is known by their address.
func (t trailer) identity() trailer {
	if t.key == coAuthorKey || t.key == signOffKey {
		t.value = address(t.value)
	}
	return t
}

func address(person string) string {
	return strings.ToLower(person[strings.LastIndex(person, "<")+1:])
}

// splitTrailers takes a description's credits out of it, and then its last paragraph, if that
// holds nothing but trailers.
func splitTrailers(text string) (prose string, trailers []trailer) {
	prose, credits := splitCredits(text)
	start := strings.LastIndex("\n\n"+prose, "\n\n")
	trailers, ok := parseTrailers(prose[start:])
	if !ok || inCode(markdown.Fences(prose), start) {
		return prose, credits
	}
	return strings.TrimSpace(prose[:start]), append(trailers, credits...)
}

// parseTrailers reads a paragraph, and reports whether it holds nothing but trailers.
func parseTrailers(paragraph string) (trailers []trailer, ok bool) {
	for line := range strings.SplitSeq(paragraph, "\n") {
		if match := trailerLine.FindStringSubmatch(line); match != nil {
			trailers = append(trailers, trailer{match[1], strings.TrimSpace(match[2])})
		} else if len(trailers) > 0 && strings.HasPrefix(line, " ") && strings.TrimSpace(line) != "" {
			trailers[len(trailers)-1].value += "\n" + line
		} else {
			return nil, false
		}
	}
	return trailers, true
}

// splitCredits takes the co-authors and sign-offs out of a text. They may stand anywhere but in
// code, since a template or a bot often adds more below them.
func splitCredits(text string) (rest string, credits []trailer) {
	var kept strings.Builder
	fences, offset := markdown.Fences(text), 0
	for line := range strings.Lines(text) {
		switch match := creditLine.FindStringSubmatch(strings.TrimRight(line, " \t\n")); {
		case match == nil || inCode(fences, offset):
			kept.WriteString(line)
		case strings.EqualFold(match[1], signOffKey):
			credits = append(credits, trailer{signOffKey, match[2]})
		default:
			credits = append(credits, trailer{coAuthorKey, match[2]})
		}
		offset += len(line)
	}
	return strings.TrimSpace(kept.String()), credits
}

func inCode(fences []markdown.Fence, offset int) bool {
	return slices.ContainsFunc(fences, func(f markdown.Fence) bool { return f.Start <= offset && offset < f.End })
}

// breakingChanges finds those that a commit's message announces. Each runs to the end of its
// paragraph, or to the next trailer.
func breakingChanges(message string) []trailer {
	var changes []trailer
	open := false
	for line := range strings.SplitSeq(message, "\n") {
		last := len(changes) - 1
		switch match := breakingLine.FindStringSubmatch(line); {
		case match != nil:
			changes, open = append(changes, trailer{breakingKey, strings.TrimSpace(match[1])}), true
		case !open:
		case trailerLine.MatchString(line), creditLine.MatchString(line):
			open = false
		case changes[last].value == "": // it may start below its key
			changes[last].value = strings.TrimSpace(line)
		case strings.TrimSpace(line) == "":
			open = false
		default:
			changes[last].value += "\n " + strings.TrimSpace(line)
		}
	}
	return changes
}
