// Package releasenotes reads release notes from descriptions and from merge messages.
package releasenotes

import (
	"regexp"
	"strings"
)

// The labels that a description can earn. A pull request carries one of them.
const (
	LabelNote           = "release-note"
	LabelNone           = "release-note-none"
	LabelActionRequired = "release-note-action-required"
	LabelNeeded         = "do-not-merge/release-note-label-needed"
)

var (
	htmlComment = regexp.MustCompile(`(?s)<!--.*?-->`)
	// These match an opening fence, which is their group.
	namedFence = regexp.MustCompile("(?im)(?:^[ \t]*|[:*][ \t]*)(`{3,}|~{3,})[ \t]*release-notes?(?:[ \t\n]|$)")
	plainFence = regexp.MustCompile("(?i)\\*\\*release note(?:\\*\\*:|:\\*\\*)\\s*(`{3,}|~{3,})")

	none           = regexp.MustCompile(`(?i)^[\pP\pS\s]*(?:none|no|n/a)[\pP\pS\s]*$`)
	actionRequired = regexp.MustCompile(`(?i)action[\s-]+required`)
	noAction       = regexp.MustCompile(`(?i)\bno\s+(?:(?:user|further)\s+)?action[\s-]+required`)
)

// Note returns the text of a description's first release-note block, or else of a plain block
// under "**Release note**:". It is "" when there is none; a note such as "NONE" comes as written.
func Note(body string) string {
	body = htmlComment.ReplaceAllString(strings.ReplaceAll(body, "\r\n", "\n"), "")
	at := namedFence.FindStringSubmatchIndex(body)
	if at == nil {
		at = plainFence.FindStringSubmatchIndex(body)
	}
	if at == nil {
		return ""
	}
	// People close the block on the note's own line too. One left open runs to the end.
	note, _, _ := strings.Cut(body[at[1]:], body[at[2]:at[3]])
	return strings.TrimSpace(note)
}

// Label returns the label that a description earns.
func Label(body string) string { return labelOf(Note(body)) }

func labelOf(note string) string {
	switch {
	case note == "":
		return LabelNeeded
	case none.MatchString(note):
		return LabelNone
	case actionRequired.MatchString(noAction.ReplaceAllString(note, "")):
		return LabelActionRequired
	default:
		return LabelNote
	}
}
