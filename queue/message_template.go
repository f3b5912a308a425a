package queue

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/submit-queue/submit-queue/config"
)

// numberKey is the trailer that names the pull request, where a template's subject does not. Release
// notes and the recovery after a restore know a commit by one or the other.
const numberKey = "Submit-Queue-PR"

var (
	placeholder = regexp.MustCompile(`\{[a-z]+\}`)
	blankLines  = regexp.MustCompile(`\n\s*\n`)
	// keyed matches the start of a line that git or a person could read as a trailer.
	keyed = regexp.MustCompile(`(?m)^([ \t]*)([A-Za-z0-9-]+)[ \t]*:`)
)

// values gives the text for each placeholder.
func (m Message) values() map[string]string {
	approvers := make([]string, len(m.Approvers))
	for i, login := range m.Approvers {
		approvers[i] = string(login)
	}
	return map[string]string{
		"{title}":     oneLine(m.PR.Title),
		"{number}":    strconv.Itoa(int(m.PR.Number)),
		"{sentence}":  m.Sentence(),
		"{author}":    oneLine(string(m.PR.Author)),
		"{branch}":    oneLine(string(m.PR.HeadBranch)),
		"{approvers}": oneLine(strings.Join(approvers, ", ")),
	}
}

func (m Message) templatedBody(template string) string {
	values := m.values()
	prose := Defuse(description(m.PR.Body))
	if strings.Contains(template, "{trailers}") {
		prose, _ = splitTrailers(prose)
		values["{trailers}"] = m.Trailers()
	}
	values["{description}"] = prose
	ours := ownKeys(m.Template)
	for name, text := range values {
		values[name] = undivided(disown(text, ours))
	}
	return fill(template, values, ours)
}

// fill reads only the template for placeholders, so people's text is never expanded. It leaves out
// a line whose placeholders are all empty. Only a line that the template itself begins with a key may
// come out as one of our trailers: "{branch}: {title}" could spell any.
func fill(template string, values map[string]string, ours []string) string {
	var filled []string
	for _, paragraph := range blankLines.Split(template, -1) {
		var lines []string
		for line := range strings.SplitSeq(paragraph, "\n") {
			if names := placeholder.FindAllString(line, -1); names != nil && !slices.ContainsFunc(names, func(name string) bool { return values[name] != "" }) {
				continue
			}
			text := placeholder.ReplaceAllStringFunc(line, func(name string) string { return values[name] })
			if !keyed.MatchString(line) {
				text = disown(text, ours)
			}
			lines = append(lines, text)
		}
		filled = append(filled, strings.Join(lines, "\n"))
	}
	return paragraphs(filled...)
}

// ownKeys lists the trailers that are the queue's to write. Credit and sign-offs stay everyone's.
func ownKeys(template config.Message) []string {
	keys := []string{numberKey}
	if template.Body == nil {
		return keys
	}
	// A link in the template does not make "https" a key, which would spoil the description's links.
	for _, match := range keyed.FindAllStringSubmatch(strings.ReplaceAll(*template.Body, "://", "/"), -1) {
		if key := match[2]; !strings.EqualFold(key, coAuthorKey) && !strings.EqualFold(key, signOffKey) {
			keys = append(keys, key)
		}
	}
	return keys
}

// disown keeps a person's text from passing for one of these trailers: "Approved-by: x" becomes
// "Quoted-Approved-by: x", which leaves a block of trailers whole.
func disown(text string, keys []string) string {
	return keyed.ReplaceAllStringFunc(text, func(start string) string {
		match := keyed.FindStringSubmatch(start)
		if !slices.ContainsFunc(keys, func(key string) bool { return strings.EqualFold(key, match[2]) }) {
			return start
		}
		return match[1] + "Quoted-" + match[2] + ":"
	})
}

// numbered adds the pull request's number to the body's trailers, unless the subject has it in a
// form that nobody's text can change.
func (m Message) numbered(body string) string {
	if m.Template.Subject == "" || strings.HasSuffix(m.Template.Subject, " (#{number})") {
		return body
	}
	line := numberKey + ": " + m.PR.Number.String()
	if _, ok := parseTrailers(body[strings.LastIndex("\n\n"+body, "\n\n"):]); ok {
		return undivided(body) + "\n" + line
	}
	return paragraphs(undivided(body), line)
}
