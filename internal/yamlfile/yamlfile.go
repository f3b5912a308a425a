// Package yamlfile reads the YAML that people keep in repositories into a plain tree with line
// numbers, at a bounded cost whatever the input. Its parser descends from libyaml, as Prow's does,
// so that an OWNERS file means the same to both.
package yamlfile

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Problem is one thing wrong with a file.
type Problem struct {
	Line    int    // zero when it concerns the whole file
	Message string // the cause and the fix
}

// Error gives the line, the cause and the fix.
func (p Problem) Error() string {
	if p.Line == 0 {
		return p.Message
	}
	return fmt.Sprintf("line %d: %s", p.Line, p.Message)
}

// Parse reads a file of at most maxBytes. It returns whatever it could read, Null at the least,
// together with every problem that it met.
func Parse(data []byte, maxBytes int) (*Node, []Problem) {
	return ParseLarge(data, maxBytes, maxKeys)
}

// ParseLarge is Parse with another limit on keys, for a file that the operator chose to read.
func ParseLarge(data []byte, maxBytes, keyLimit int) (*Node, []Problem) {
	text, problem := Decode(data, maxBytes)
	if problem != nil {
		return &Node{}, []Problem{*problem}
	}
	b := builder{anchors: map[*yaml.Node]*Node{}, keyLimit: keyLimit}
	root := b.build(b.parse(text))
	if b.refusal != nil {
		return &Node{}, []Problem{*b.refusal}
	}
	return root, b.problems
}

// Decode returns the file as UTF-8 with LF line ends.
func Decode(data []byte, maxBytes int) (string, *Problem) {
	if len(data) > maxBytes {
		return "", &Problem{Message: fmt.Sprintf("the file is larger than the limit of %d KiB; shorten it", maxBytes>>10)}
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), data)
	if err != nil || bytes.IndexByte(data, 0) >= 0 {
		return "", &Problem{Message: "the file is not UTF-8 text; save it as UTF-8"}
	}
	// Text pasted from a web page brings no-break spaces, which would become part of a key.
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ").Replace(string(data))
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) {
			return "", &Problem{i + 1, "this line is not UTF-8 text; save the file as UTF-8"}
		}
	}
	return text, nil
}

// Quote puts a file's own text into a message: in quotes, on one line and not too long.
func Quote(text string) string { return fmt.Sprintf("%q", clip(text, 60)) }

func clip(text string, runes int) string {
	if utf8.RuneCountInString(text) <= runes {
		return text
	}
	return string([]rune(text)[:runes]) + "…"
}
