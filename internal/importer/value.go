package importer

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/submit-queue/submit-queue/internal/yamlfile"
)

// value is a part of the file, which remembers whether it was read. Nil stands for a key that
// is absent, and every method accepts it. A value of the wrong type reads as absent, and stays unread.
type value struct {
	node      *yamlfile.Node
	key, path string
	line      int
	children  []*value // made when first asked for
	state     state
	losses    *[]Loss
}

type state int

const (
	unknown state = iota // no reader asked for it
	asked                // one did, but has taken nothing from it
	opened               // its children answer for themselves
	settled              // carried over, or reported, with all that it holds
)

func newValue(n *yamlfile.Node, path string, line int, losses *[]Loss) *value {
	return &value{node: n, path: path, line: line, losses: losses}
}

func (v *value) is(kind yamlfile.Kind) bool { return v != nil && v.node.Kind == kind }

func (v *value) mark(s state) {
	if v != nil {
		v.state = max(v.state, s)
	}
}

var plainKey = regexp.MustCompile(`^[\w/@*.-]{1,60}$`)

// entries returns the values of a map, each with its key.
func (v *value) entries() []*value {
	if !v.is(yamlfile.Map) {
		return nil
	}
	v.mark(opened)
	for _, field := range v.node.Fields[len(v.children):] {
		name := field.Key
		if !plainKey.MatchString(name) {
			name = yamlfile.Quote(name)
		}
		child := newValue(field.Value, strings.TrimPrefix(v.path+"."+name, "."), field.Line, v.losses)
		child.key = field.Key
		v.children = append(v.children, child)
	}
	return v.children
}

// items returns the values of a list, for which a single value may stand.
func (v *value) items() []*value {
	switch {
	case v == nil || v.is(yamlfile.Null):
		return nil
	case !v.is(yamlfile.List):
		return []*value{v}
	}
	v.mark(opened)
	for _, item := range v.node.Items[len(v.children):] {
		child := newValue(item, v.path, item.Line, v.losses)
		child.state = asked
		v.children = append(v.children, child)
	}
	return v.children
}

// get returns the value of a key, given its names from newest to oldest. If the file uses two
// of them, the older stays unread.
func (v *value) get(names ...string) *value {
	for _, name := range names {
		for _, child := range v.entries() {
			if child.key == name {
				child.mark(asked)
				return child
			}
		}
	}
	return nil
}

func (v *value) has(names ...string) bool {
	return slices.ContainsFunc(v.entries(), func(child *value) bool { return slices.Contains(names, child.key) })
}

// scalar reads a single value, if parse accepts it.
func scalar[T any](v *value, parse func(string) (T, bool)) (result T, ok bool) {
	if v.is(yamlfile.Scalar) {
		if parsed, ok := parse(v.node.Text); ok {
			v.skip()
			return parsed, true
		}
	}
	return result, false
}

func (v *value) text() string {
	text, _ := scalar(v, func(s string) (string, bool) { return s, true })
	return text
}

// texts reads a list of names, and leaves out empty ones.
func (v *value) texts() (texts []string) {
	for _, item := range v.items() {
		if text := item.text(); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

func (v *value) number() (int, bool) {
	return scalar(v, func(s string) (int, bool) {
		n, err := strconv.ParseInt(strings.TrimSuffix(s, ".0"), 10, 32)
		return int(n), err == nil
	})
}

// flag reads true or false, and gives otherwise for anything else.
func (v *value) flag(otherwise bool) bool {
	if b, ok := scalar(v, func(string) (bool, bool) { return v.node.Bool() }); ok {
		return b
	}
	return otherwise
}

// choice reads one of some lower-case words, written in any case.
func (v *value) choice(words ...string) string {
	word, _ := scalar(v, func(s string) (string, bool) {
		return strings.ToLower(s), slices.Contains(words, strings.ToLower(s))
	})
	return word
}

// empty reports whether the value asks for nothing.
func (v *value) empty() bool {
	return v == nil || strings.EqualFold(v.node.Text, "false") || v.node.Text == "" && len(v.node.Items)+len(v.node.Fields) == 0
}

// skip settles a value that has no bearing on the rules.
func (v *value) skip() { v.mark(settled) }

func (v *value) skipKeys(names ...string) {
	for _, name := range names {
		v.get(name).skip()
	}
}

// drop reports a value without which nothing more can merge than before.
func (v *value) drop(why string) { v.report(why, false) }

func (v *value) dropKeys(why string, names ...string) {
	for _, name := range names {
		v.get(name).drop(why)
	}
}

// lose reports a value that restricted merging.
func (v *value) lose(why string) { v.report(why, true) }

func (v *value) report(why string, restricting bool) {
	if !v.empty() {
		*v.losses = append(*v.losses, v.loss(why, restricting))
	}
	v.skip()
}

func (v *value) loss(why string, restricting bool) Loss {
	what := v.path
	if v.is(yamlfile.Scalar) {
		what += " " + v.node.String()
	}
	return Loss{v.line, what, why, restricting}
}

// loseUnread reports everything that no reader has settled.
func (v *value) loseUnread() {
	switch {
	case v.state == unknown:
		*v.losses = append(*v.losses, v.loss("import does not know this key", true))
	case v.state == asked && !v.is(yamlfile.Null):
		*v.losses = append(*v.losses, v.loss("import does not understand this value", true))
	case v.state == opened:
		for _, child := range v.children {
			child.loseUnread()
		}
	}
}
