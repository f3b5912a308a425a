package workflow

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/submit-queue/submit-queue/internal/yamlfile"
)

// rewrite edits a file that reads as old so that it reads as want. It changes as few lines as it can,
// since encoding the whole anew would lose the team's layout. The caller checks the result.
func rewrite(source string, old, want *yamlfile.Node) string {
	text := strings.TrimPrefix(source, "\ufeff")
	f := file{lines: slices.Collect(strings.Lines(text)), eol: "\n"}
	if strings.Contains(text, "\r\n") {
		f.eol = "\r\n"
	}
	if f.inBlock(old, 0, len(f.lines)) {
		f.editMap(old, want)
	}
	return source[:len(source)-len(text)] + strings.Join(f.lines, "")
}

// file holds lines with their ends. An edit may put several or none in the place of one, so that
// the others keep their numbers.
type file struct {
	lines []string
	eol   string
}

// inBlock reports whether a map's keys each have their own line, after one line and up to another.
func (f file) inBlock(node *yamlfile.Node, after, last int) bool {
	for _, child := range node.Fields {
		if child.Line <= after || child.Line > last || strings.HasPrefix(strings.TrimSpace(f.lines[child.Line-1]), "{") {
			return false
		}
		after = child.Line
	}
	return len(node.Fields) > 0
}

func (f file) editMap(old, want *yamlfile.Node) {
	final := old.Fields[len(old.Fields)-1]
	end, indent := f.lastLine(final), indentOf(f.lines[final.Line-1])
	for _, child := range old.Fields {
		f.editField(child, field(want, child.Key))
	}
	for _, child := range want.Fields {
		if field(old, child.Key) == nil {
			f.addAfter(end, f.render(indent, child.Key, child.Value))
		}
	}
}

var (
	itemStart = regexp.MustCompile(`^ *- +`)
	// flowEnd matches the end of a list in brackets, with any comment after it.
	flowEnd = regexp.MustCompile(`,?(\s*\]\s*(?:#.*\s*)?)$`)
)

// editField gives a key the wanted value, or removes it for nil. A list can only grow by an item.
func (f file) editField(old yamlfile.Field, want *yamlfile.Node) {
	last := f.lastLine(old)
	line, grown := f.lines[last-1], want != nil && want.Kind == yamlfile.List && len(old.Value.Items) > 0
	switch {
	case want != nil && equal(old.Value, want):
	case want != nil && f.inBlock(old.Value, old.Line, last):
		f.editMap(old.Value, want)
	case grown && itemStart.MatchString(line):
		f.addAfter(last, itemStart.FindString(line)+inline(want.Items[len(want.Items)-1])+f.eol)
	case grown && last == old.Line && flowEnd.MatchString(line):
		f.lines[last-1] = flowEnd.ReplaceAllString(line, ", "+inline(want.Items[len(want.Items)-1])+"$1")
	default:
		indent := indentOf(f.lines[old.Line-1])
		clear(f.lines[old.Line-1 : last])
		if want != nil {
			f.lines[old.Line-1] = f.render(indent, old.Key, want)
		}
	}
}

// lastLine gives the number of the last line of a key's value. Comments below it are the next key's.
func (f file) lastLine(key yamlfile.Field) int {
	last, depth := key.Line, len(indentOf(f.lines[key.Line-1]))
	for i := key.Line; i < len(f.lines); i++ {
		switch text := strings.TrimSpace(f.lines[i]); {
		case text == "" || text[0] == '#':
		case len(indentOf(f.lines[i])) > depth, strings.HasPrefix(text, "- "), text[0] == ']', text[0] == '}':
			last = i + 1
		default:
			return last
		}
	}
	return last
}

func (f file) addAfter(line int, text string) {
	if before := f.lines[line-1]; before != "" && !strings.HasSuffix(before, "\n") {
		text = f.eol + text
	}
	f.lines[line-1] += text
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " "))] }

// render writes a key with its value, maps as blocks and all else on the key's line.
func (f file) render(indent, key string, value *yamlfile.Node) string {
	if value.Kind != yamlfile.Null && len(value.Fields) == 0 {
		return indent + key + ": " + inline(value) + f.eol
	}
	var text strings.Builder
	text.WriteString(indent + key + ":" + f.eol)
	for _, child := range value.Fields {
		text.WriteString(f.render(indent+"  ", child.Key, child.Value))
	}
	return text.String()
}

// plainWord needs no quotes. It covers true and false, whose type the tree does not keep.
var plainWord = regexp.MustCompile(`^[A-Za-z][\w-]*$`)

func inline(value *yamlfile.Node) string {
	var parts []string
	switch value.Kind {
	case yamlfile.List:
		for _, item := range value.Items {
			parts = append(parts, inline(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case yamlfile.Map:
		for _, child := range value.Fields {
			parts = append(parts, child.Key+": "+inline(child.Value))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	default:
		if plainWord.MatchString(value.Text) {
			return value.Text
		}
		return strconv.Quote(value.Text)
	}
}
