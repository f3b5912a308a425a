package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/submit-queue/submit-queue/internal/yamlfile"
)

const (
	// maxProblems keeps the error readable when the file is not a rules file at all.
	maxProblems = 50
	// maxItems bounds each list, and with it the cost of checking one against another.
	maxItems = 200
)

// problems are those of one file. They are collected, so that one reading reports them all.
type problems []yamlfile.Problem

func (p *problems) add(line int, format string, args ...any) {
	*p = append(*p, yamlfile.Problem{Line: line, Message: fmt.Sprintf(format, args...)})
}

func (p *problems) err() error {
	slices.SortStableFunc(*p, func(a, b yamlfile.Problem) int { return cmp.Compare(a.Line, b.Line) })
	var errs []error
	seen := map[yamlfile.Problem]bool{} // an alias or an override may repeat a problem
	for _, problem := range *p {
		if !seen[problem] {
			seen[problem] = true
			errs = append(errs, problem)
		}
	}
	if more := len(errs) - maxProblems; more > 0 {
		errs = append(errs[:maxProblems], fmt.Errorf("and %d more", more))
	}
	return errors.Join(errs...)
}

// value is a node with the name and line by which messages refer to it. It knows the shapes of YAML,
// and no key's meaning.
type value struct {
	*yamlfile.Node
	name     string
	line     int
	problems *problems
}

// open returns the root of a file, with the problems of its syntax.
func open(data []byte) value {
	root, found := yamlfile.Parse(data, MaxRulesSize)
	return value{root, "the file", root.Line, (*problems)(&found)}
}

// under returns a field named by its whole path, given a section such as "checks.".
func (v value) under(section string) value {
	v.name = section + v.name
	return v
}

func (v value) problem(format string, args ...any) { v.problems.add(v.line, format, args...) }

// want reports that v is not what its key takes.
func (v value) want(what string) {
	if v.Kind != yamlfile.Invalid {
		v.problem("%s must be %s, not %s", v.name, what, v.Node)
	}
}

// fields returns the values of a map, named by their keys. One whose keys are all commented out has none.
func (v value) fields(example string) (fields []value) {
	if v.Kind != yamlfile.Map && v.Kind != yamlfile.Null {
		v.want(fmt.Sprintf("a map of keys such as %q", example))
	}
	for _, field := range v.Fields {
		fields = append(fields, value{field.Value, field.Key, field.Line, v.problems})
	}
	return fields
}

func (v value) unknownKey(known, elsewhere []string) {
	fix := "the keys here are " + strings.Join(known, ", ")
	if near := yamlfile.Nearest(v.name, known); near != "" {
		fix = fmt.Sprintf("did you mean %q?", near)
	} else if len(elsewhere) > 0 {
		for i, path := range elsewhere {
			if dot := strings.LastIndex(path, "."); dot >= 0 {
				elsewhere[i] = fmt.Sprintf("%q indented under %q", path[dot+1:], path[:dot])
			} else {
				elsewhere[i] = fmt.Sprintf("%q at the top level", path)
			}
		}
		fix = "did you mean " + strings.Join(elsewhere, " or ") + "?"
	}
	v.problem("unknown key %s; %s", yamlfile.Quote(v.name), fix)
}

// items returns the items of a list, for which a single value may stand.
func (v value) items() []value {
	nodes := v.AsList()
	if len(nodes) > maxItems {
		v.problem("%s has %d items, and the limit is %d; shorten it", v.name, len(nodes), maxItems)
		nodes = nodes[:maxItems]
	}
	items := make([]value, len(nodes))
	for i, n := range nodes {
		items[i] = value{n, "an item of " + v.name, n.Line, v.problems}
	}
	return items
}

// text reads one line of text, and is "" when that is not what v holds.
func (v value) text() string {
	text := strings.TrimSpace(v.Text)
	switch {
	case v.Kind == yamlfile.Map:
		v.want("text (in quotes, if it holds a colon)")
	case text == "" || strings.ContainsFunc(text, unicode.IsControl):
		v.want("one line of text")
	default:
		return text
	}
	return ""
}

// textThat reads one line of text that must pass a test.
func (v value) textThat(what string, passes func(string) bool) string {
	text := v.text()
	if text != "" && !passes(text) {
		v.want(what)
	}
	return text
}

func (v value) choice(choices []string) string {
	word := strings.ToLower(v.Text)
	if slices.Contains(choices, word) {
		return word
	}
	if near := yamlfile.Nearest(word, choices); near != "" {
		v.problem("%s cannot be %s; did you mean %q?", v.name, v.Node, near)
	} else {
		v.want("one of " + strings.Join(choices, ", "))
	}
	return ""
}

// each reads a list of text without repeats. Check reports on each item and returns it as it is
// to be kept. The result is never nil.
func (v value) each(check func(item value) string) []string {
	// A bare key may mean "the default" or "none", and the wrong guess could switch off a gate.
	if v.Kind == yamlfile.Null {
		v.problem("%s has no value; list some, or remove the key to keep its default", v.name)
	}
	texts := []string{}
	for _, item := range v.items() {
		text := item.text()
		if text == "" {
			continue
		}
		item.Node = &yamlfile.Node{Kind: yamlfile.Scalar, Text: text}
		if text = check(item); !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return texts
}

// nonEmpty reports a list that is written as [].
func (v value) nonEmpty(consequence string) {
	if v.Kind == yamlfile.List && len(v.Items) == 0 {
		v.problem("%s is empty, so %s; list some, or remove the key to keep its default", v.name, consequence)
	}
}

// noCommas reports "a, b" where a list was meant. Inside a list, a comma is part of the name.
func (v value) noCommas() {
	if v.Kind == yamlfile.Scalar && strings.Contains(v.Text, ",") && !strings.ContainsAny(v.Text, "({") {
		v.problem("%s is one name with a comma in it; write a list as [a, b], or one such name as [%s]", v.name, v.Node)
	}
}
