// Package markdown puts other people's text into Markdown as data, and finds the code blocks in theirs.
package markdown

import (
	"strings"
	"unicode"
)

const maxCodeRunes = 500

// Code wraps text in a code span that it cannot break out of, and in which it links and mentions
// nothing.
func Code(text string) string {
	runes := []rune(strings.Map(func(r rune) rune {
		switch {
		case r == '`':
			return '\''
		case unicode.IsControl(r), unicode.IsSpace(r), unicode.Is(unicode.Bidi_Control, r):
			return ' '
		default:
			return r
		}
	}, strings.TrimSpace(text)))
	if len(runes) > maxCodeRunes {
		runes = append(runes[:maxCodeRunes], '…')
	}
	if len(runes) == 0 {
		return "` `"
	}
	return "`" + string(runes) + "`"
}

// Block wraps text, unchanged, in a fenced block that it cannot close.
func Block(language, text string) string {
	longest := 0
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(run))
	}
	fence := strings.Repeat("`", max(3, longest+1))
	return fence + language + "\n" + text + "\n" + fence
}
