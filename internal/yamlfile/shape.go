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
	// indexBytes is what a list adds to the paths of its items.
	indexBytes = len("[99999]")
)

// shape is what a file's tokens tell of the cost of parsing it.
type shape struct {
	// open holds the brackets that are open, and onLine counts the nesting that began on this line.
	open         []token.Type
	line, onLine int

	keys, deepest int
	// properties counts the tags and anchors, under which the library nests what follows at any indentation.
	properties int
	indents    map[int]bool
	longest    *token.Token
}

// checkShape refuses a file that would cost the parser too much.
func checkShape(tokens token.Tokens) *Problem {
	if len(tokens) == 0 {
		return nil
	}
	s := shape{indents: map[int]bool{}, longest: tokens[0]}
	for _, t := range tokens {
		switch s.add(t); {
		case t.Type == token.TagType && !strings.HasPrefix(t.Value, "!!"):
			return &Problem{s.line, fmt.Sprintf("YAML reads %s as a tag; put quotes around text that starts with !", Quote(t.Value))}
		case s.deepest > maxDepth:
			return &Problem{s.line, fmt.Sprintf("values are nested more than %d deep; check the brackets and dashes", maxDepth)}
		case s.keys > maxKeys:
			return &Problem{s.line, fmt.Sprintf("the file has more than %d keys and anchors; shorten it", maxKeys)}
		}
	}
	// A list may stand at its key's indentation, so each indentation can add two levels.
	levels := 2*len(s.indents) + s.deepest + s.properties
	if int64(levels)*int64(len(s.longest.Value)+indexBytes)*int64(len(tokens)) > maxPathBytes {
		return &Problem{s.longest.Position.Line, fmt.Sprintf(
			"the file has too many values for its nesting and for a text as long as %s; shorten that, or the file", Quote(s.longest.Value))}
	}
	return nil
}

func (s *shape) add(t *token.Token) {
	if t.Position.Line != s.line {
		s.line, s.onLine, s.indents[t.Position.Column] = t.Position.Line, 0, true
	}
	if len(t.Value) > len(s.longest.Value) {
		s.longest = t
	}
	// Between braces a key needs no colon, so there the commas count too.
	braced := len(s.open) > 0 && s.open[len(s.open)-1] == token.MappingStartType
	switch t.Type {
	case token.SequenceStartType, token.MappingStartType:
		s.open = append(s.open, t.Type)
	case token.SequenceEndType, token.MappingEndType:
		s.open = s.open[:max(0, len(s.open)-1)]
	case token.SequenceEntryType:
		s.onLine++
	case token.MappingKeyType:
		s.onLine++
		s.keys++
	case token.MappingValueType:
		s.keys++
	case token.CollectEntryType:
		if braced {
			s.keys++
		}
	case token.AnchorType:
		s.keys++
		s.properties++
	case token.TagType:
		s.properties++
	}
	s.deepest = max(s.deepest, len(s.open)+s.onLine)
}
