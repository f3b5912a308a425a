package yamlfile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v4"
)

// Kind is the shape of a value.
type Kind int

// The shapes of a value.
const (
	Null Kind = iota
	Scalar
	List
	Map
	// Invalid stands in for a value whose problem has been reported already.
	Invalid
)

// Node is a value, with aliases and merge keys resolved.
type Node struct {
	Kind   Kind
	Line   int
	Text   string  // a Scalar as it was written, so 1.10 stays "1.10"
	Items  []*Node // of a List
	Fields []Field // of a Map, in the file's order
	weight int     // about how many bytes it would take with its aliases written out
}

// Field is one key of a map.
type Field struct {
	Key   string
	Line  int
	Value *Node
}

// AsList returns the items of a list. A single value is a list of one, and Null an empty list.
func (n *Node) AsList() []*Node {
	switch n.Kind {
	case Null:
		return nil
	case List:
		return n.Items
	default:
		return []*Node{n}
	}
}

// Bool reads true or false, in any of the spellings that people use.
func (n *Node) Bool() (value, ok bool) {
	switch strings.ToLower(n.Text) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	default:
		return false, false
	}
}

// String describes the value for a message.
func (n *Node) String() string {
	switch n.Kind {
	case Scalar:
		return Quote(n.Text)
	case List:
		return "a list"
	case Map:
		return "a map of keys"
	default:
		return "an empty value"
	}
}

// Nearest returns the choice of which word is most likely a misspelling, or "" if none is close.
func Nearest(word string, choices []string) string {
	word = strings.ToLower(clip(word, 60))
	best, least := "", min(3, (len(word)+1)/3)+1
	for _, choice := range choices {
		if d := levenshtein.ComputeDistance(word, strings.ToLower(choice)); d < least {
			best, least = choice, d
		}
	}
	return best
}

const (
	// maxAliased bounds what a file's aliases may add to its weight.
	maxAliased = 1 << 20
	// maxKeys bounds a file's keys and anchors together.
	maxKeys = 2000
)

// builder turns the library's syntax tree into Nodes.
type builder struct {
	anchors       map[*yaml.Node]*Node
	aliased, keys int
	keyLimit      int
	problems      []Problem
	// refusal is the first problem that leaves nothing of the file to be read.
	refusal *Problem
}

func (b *builder) problem(line int, format string, args ...any) {
	b.problems = append(b.problems, Problem{line, fmt.Sprintf(format, args...)})
}

func (b *builder) refuse(p Problem) {
	if b.refusal == nil {
		b.refusal = &p
	}
}

func (b *builder) countKey(line int) {
	if b.keys++; b.keys == b.keyLimit+1 {
		b.refuse(Problem{line, fmt.Sprintf("the file has more than %d keys and anchors; shorten it", b.keyLimit)})
	}
}

func (b *builder) build(from *yaml.Node) *Node {
	if from.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(from.Tag, "!!") {
		b.refuse(strayTag(from.Line, from.Tag))
	}
	if b.refusal != nil {
		return &Node{Kind: Invalid}
	}
	n := &Node{Line: from.Line, weight: 8}
	switch from.Kind {
	case yaml.AliasNode:
		return b.alias(from)
	case yaml.SequenceNode:
		n.Kind = List
		for _, value := range from.Content {
			item := b.build(value)
			n.Items = append(n.Items, item)
			n.weight += item.weight
		}
	case yaml.MappingNode:
		b.fill(n, from.Content)
	default:
		if from.ShortTag() != "!!null" {
			n.Kind, n.Text = Scalar, from.Value
			n.weight += len(n.Text)
		}
	}
	if from.Anchor != "" {
		b.countKey(from.Line)
		b.anchors[from] = n
	}
	return n
}

func (b *builder) alias(from *yaml.Node) *Node {
	target, complete := b.anchors[from.Alias]
	if !complete {
		b.problem(from.Line, "the alias %s is inside its own anchor; write the value out", Quote("*"+from.Value))
		return &Node{Kind: Invalid, Line: from.Line}
	}
	if b.aliased += target.weight; b.aliased > maxAliased {
		b.refuse(Problem{from.Line, fmt.Sprintf("aliases expand to more than %d MiB; use fewer of them", maxAliased>>20)})
		return &Node{Kind: Invalid, Line: from.Line}
	}
	return target
}

// fill makes n a map of the keys and values, which alternate. Keys that "<<" merges in yield to
// the map's own.
func (b *builder) fill(n *Node, keysAndValues []*yaml.Node) {
	n.Kind = Map
	seen := map[string]int{}
	var merged []Field
	for pair := range slices.Chunk(keysAndValues, 2) {
		line := pair[0].Line
		b.countKey(line)
		key, value := b.build(pair[0]), b.build(pair[1])
		n.weight += key.weight + value.weight
		if key.Kind == Null {
			key = &Node{Kind: Scalar, Text: pair[0].Value}
		}
		first, duplicate := seen[key.Text]
		switch {
		case pair[0].ShortTag() == "!!merge":
			for _, source := range value.AsList() {
				if source.Kind != Map && source.Kind != Invalid {
					b.problem(line, "<< merges maps, not %s; point it at the anchor of a map", source)
				}
				merged = append(merged, source.Fields...)
			}
		case key.Kind == Invalid:
		case key.Kind != Scalar:
			b.problem(line, "a key must be text, not %s; put quotes around it", key)
		case duplicate:
			b.problem(line, "%s is already set on line %d; keep one of the two", key, first)
		default:
			seen[key.Text] = line
			n.Fields = append(n.Fields, Field{key.Text, line, value})
		}
	}
	for _, field := range merged {
		if _, ok := seen[field.Key]; !ok {
			seen[field.Key] = field.Line
			n.Fields = append(n.Fields, field)
		}
	}
}
