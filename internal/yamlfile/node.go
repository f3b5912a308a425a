package yamlfile

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/goccy/go-yaml/ast"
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

// maxAliased bounds what a file's aliases may add to its weight.
const maxAliased = 1 << 20

// builder turns the library's syntax tree into Nodes.
type builder struct {
	anchors  map[string]*Node
	aliased  int
	tooBig   bool
	problems []Problem
}

func (b *builder) problem(line int, format string, args ...any) {
	b.problems = append(b.problems, Problem{line, fmt.Sprintf(format, args...)})
}

func (b *builder) build(from ast.Node) *Node {
	n := &Node{Line: lineOf(from), weight: 8}
	switch from := from.(type) {
	case nil, *ast.NullNode:
	case *ast.AnchorNode:
		n = b.build(from.Value)
		b.anchors[from.Name.GetToken().Value] = n
	case *ast.AliasNode:
		return b.alias(from)
	case *ast.TagNode:
		return b.build(from.Value)
	case *ast.MappingKeyNode:
		return b.build(from.Value)
	case *ast.SequenceNode:
		n.Kind = List
		for _, value := range from.Values {
			item := b.build(value)
			n.Items = append(n.Items, item)
			n.weight += item.weight
		}
	case *ast.MappingNode:
		b.fill(n, from.Values)
	case *ast.MappingValueNode:
		b.fill(n, []*ast.MappingValueNode{from})
	case *ast.LiteralNode:
		n.Kind, n.Text = Scalar, from.Value.Value
	default:
		n.Kind, n.Text = Scalar, from.GetToken().Value
	}
	n.weight += len(n.Text)
	return n
}

func (b *builder) alias(from *ast.AliasNode) *Node {
	line, name := lineOf(from), from.Value.GetToken().Value
	target, ok := b.anchors[name]
	if !ok {
		b.problem(line, "YAML reads %s as an alias, and no anchor has that name; put quotes around text that starts with *", Quote("*"+name))
		return &Node{Kind: Invalid, Line: line}
	}
	if b.aliased += target.weight; b.aliased > maxAliased {
		if !b.tooBig {
			b.problem(line, "aliases expand to more than %d MiB; use fewer of them", maxAliased>>20)
		}
		b.tooBig = true
		return &Node{Kind: Invalid, Line: line}
	}
	return target
}

// fill makes n a map of the pairs. Keys that "<<" merges in yield to the map's own.
func (b *builder) fill(n *Node, pairs []*ast.MappingValueNode) {
	n.Kind = Map
	seen := map[string]int{}
	var merged []Field
	for _, pair := range pairs {
		key, value := b.build(pair.Key), b.build(pair.Value)
		line := lineOf(pair.Key)
		n.weight += key.weight + value.weight
		if key.Kind == Null {
			key = &Node{Kind: Scalar, Text: pair.Key.GetToken().Value}
		}
		first, duplicate := seen[key.Text]
		switch {
		case pair.Key.IsMergeKey():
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

func lineOf(n ast.Node) int {
	if n == nil || n.GetToken() == nil {
		return 0
	}
	return n.GetToken().Position.Line
}
