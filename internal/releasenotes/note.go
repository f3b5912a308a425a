// Package releasenotes reads release notes from descriptions and from merge messages.
package releasenotes

import (
	"regexp"
	"strings"

	"github.com/submit-queue/submit-queue/internal/markdown"
)

// The labels that a description can earn. A pull request carries one of them.
const (
	LabelNote           = "release-note"
	LabelNone           = "release-note-none"
	LabelActionRequired = "release-note-action-required"
	LabelNeeded         = "do-not-merge/release-note-label-needed"
)

// maxOpenings is how many examples of a note's block may come before the note.
const maxOpenings = 20

var (
	htmlComment = regexp.MustCompile(`(?s)<!--.*?-->`)
	// These match an opening fence, which is their group, also where Markdown would see none.
	namedFence = regexp.MustCompile("(?im)(?:^[ \t]*|[:*][ \t]*)(`{3,}|~{3,})[ \t]*release-notes?(?:[ \t\n]|$)")
	plainFence = regexp.MustCompile("(?i)\\*\\*release note(?:\\*\\*:|:\\*\\*)\\s*(`{3,}|~{3,})")
	blockName  = regexp.MustCompile(`(?i)^\s*release-notes?\b`)

	none           = regexp.MustCompile(`(?i)^[\pP\pS\s]*(?:none|no|n/a)[\pP\pS\s]*$`)
	actionRequired = regexp.MustCompile(`(?i)action[\s-]+required`)
	noAction       = regexp.MustCompile(`(?i)\bno\s+(?:(?:user|further)\s+)?action[\s-]+required`)
)

// Note returns the text of a description's first release-note block, or else of a plain block
// under "**Release note**:". It is "" when there is none; a note such as "NONE" comes as written.
func Note(body string) string {
	body = htmlComment.ReplaceAllString(strings.ReplaceAll(body, "\r\n", "\n"), "")
	blocks := markdown.Fences(body)
	for _, opening := range []*regexp.Regexp{namedFence, plainFence} {
		for _, at := range opening.FindAllStringSubmatchIndex(body, maxOpenings) {
			if note, ok := noteAt(body, blocks, at[2], body[at[2]:at[3]]); ok {
				return strings.TrimSpace(note)
			}
		}
	}
	return ""
}

// noteAt reads the note that a fence opens at this offset. It reports false if that is only an
// example, within another block.
func noteAt(body string, blocks []markdown.Fence, offset int, fence string) (string, bool) {
	for _, block := range blocks {
		if block.Start == offset {
			return noteIn(block, fence), true
		}
		if block.Start < offset && offset < block.End && strings.Count(body[offset:block.End], fence) > 1 {
			return "", false
		}
	}
	// The fence follows other text, or closes on its own line. Put right, it reads like any other.
	line, rest, _ := strings.Cut(body[offset:], "\n")
	if info, _, closed := strings.Cut(line[len(fence):], fence); closed {
		return blockName.ReplaceAllString(info, ""), true
	}
	return noteIn(markdown.Fences(fence + strings.ReplaceAll(line[len(fence):], "`", "'") + "\n" + rest)[0], fence), true
}

// noteIn gives a block's text, with the allowances that people's habits call for.
func noteIn(block markdown.Fence, fence string) string {
	var note strings.Builder
	// They start the note on the fence's line, where a single word after a plain fence is a language.
	if first := blockName.ReplaceAllString(block.Info, ""); first != block.Info || strings.Contains(first, " ") || none.MatchString(first) {
		note.WriteString(first + "\n")
	}
	for line := range strings.Lines(block.Text) {
		// They close the block on the note's last line.
		if text, after, found := strings.Cut(line, fence); found && strings.TrimSpace(text) != "" && strings.Trim(after, fence+" \t\n") == "" {
			return note.String() + text
		}
		note.WriteString(line)
	}
	// They put a block of code in it with the same fence, whose end then ends the note.
	closed := note.String() + fence
	if inner := markdown.Fences(note.String()); len(inner) > 0 && len(markdown.Fences(closed)) == len(inner) && strings.Contains(block.Text, fence) {
		return closed
	}
	return note.String()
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
