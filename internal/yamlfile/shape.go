package yamlfile

import (
	"fmt"
	"strings"

	"github.com/goccy/go-yaml/token"
)

// The library's parser spends quadratic time and memory on nesting, keys and anchors, and gives
// every value a copy of all the keys above it.
const (
	maxDepth     = 32
	maxKeys      = 2000
	maxPathBytes = 64 << 20
)

// checkShape refuses a file that would cost the parser too much.
func checkShape(tokens token.Tokens) *Problem {
	var brackets, onLine, line, keys, deepest int
	indents := map[int]bool{}
	longest := &token.Token{Position: &token.Position{}}
	for _, t := range tokens {
		if t.Position.Line != line {
			line, onLine, indents[t.Position.Column] = t.Position.Line, 0, true
		}
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets = max(0, brackets-1)
		case token.SequenceEntryType:
			onLine++
		case token.MappingKeyType:
			onLine++
			keys++
		case token.MappingValueType, token.AnchorType:
			keys++
		case token.TagType:
			if !strings.HasPrefix(t.Value, "!!") {
				return &Problem{line, fmt.Sprintf("YAML reads %s as a tag; put quotes around text that starts with !", Quote(t.Value))}
			}
		}
		if len(t.Value) > len(longest.Value) {
			longest = t
		}
		if deepest = max(deepest, brackets+onLine); deepest > maxDepth {
			return &Problem{line, fmt.Sprintf("values are nested more than %d deep; check the brackets and dashes", maxDepth)}
		}
		if keys > maxKeys {
			return &Problem{line, fmt.Sprintf("the file has more than %d keys and anchors; shorten it", maxKeys)}
		}
	}
	// A list may stand at its key's indentation, so each indentation can add two levels.
	const indexBytes = len("[99999]")
	if levels := 2*len(indents) + deepest; int64(levels)*int64(len(longest.Value)+indexBytes)*int64(len(tokens)) > maxPathBytes {
		return &Problem{longest.Position.Line, fmt.Sprintf(
			"the file has too many values for its nesting and for a text as long as %s; shorten that, or the file", Quote(longest.Value))}
	}
	return nil
}
