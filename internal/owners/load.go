// Package owners decides whose approval a change needs, from Kubernetes-style OWNERS files.
package owners

import (
	"fmt"
	"path"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/repofile"
	"github.com/submit-queue/submit-queue/internal/yamlfile"
)

// MaxFileSize is the size in bytes of the largest OWNERS or OWNERS_ALIASES file.
const MaxFileSize = 256 << 10

const (
	ownersName  = "OWNERS"
	aliasesPath = "OWNERS_ALIASES"
	// maxFilterCost bounds the compiled size of one file's filters, in instructions.
	maxFilterCost = 20_000
)

// IsOwnersFile reports whether Load wants the file at this path from the repository's root.
func IsOwnersFile(name string) bool { return name == aliasesPath || path.Base(name) == ownersName }

// Tree is the OWNERS files of one commit. It is safe for concurrent use, and a nil Tree is empty.
type Tree struct {
	files map[string]*file // by folder, with "." for the root
	// aliases maps lower-case names to their members.
	aliases        map[string][]string
	aliasesProblem string
	// linkedFrom gives, for a path, the linked OWNERS and OWNERS_ALIASES files that lead through or to it.
	linkedFrom map[string][]string
}

// file is what one OWNERS file says about approval.
type file struct {
	grants
	path           string
	noParentOwners bool
	problem        string // why it cannot be used, or ""
}

// grants say who approves some files, and who reviews them.
type grants struct{ approvers, reviewers []*grant }

// grant names the approvers or the reviewers of some files.
type grant struct {
	id     int
	depth  int            // of its folder
	filter *regexp.Regexp // on paths relative to its folder; nil for all
	names  []string       // logins and aliases
}

// Load reads the base branch's files, keyed by path, and ignores those that are no OWNERS files.
// What is wrong with one is reported by Cover, for the changes that it concerns.
func Load(files map[string]repofile.File) *Tree {
	t := &Tree{files: map[string]*file{}, aliases: map[string][]string{}, linkedFrom: map[string][]string{}}
	r := reader{tree: t}
	if source, ok := files[aliasesPath]; ok {
		t.aliasesProblem = r.read(aliasesPath, source, r.aliases)
	}
	for name, source := range files {
		if path.Base(name) == ownersName {
			f := &file{path: name}
			f.problem = r.read(name, source, func(root *yamlfile.Node) { r.owners(f, root) })
			t.files[path.Dir(name)] = f
		}
	}
	return t
}

// Empty reports whether there is no OWNERS file, so that any writer approves.
func (t *Tree) Empty() bool { return t == nil || len(t.files) == 0 }

type reader struct {
	tree   *Tree
	grants int
	// These concern the file being read.
	problems   []yamlfile.Problem
	filterCost int
}

// read parses one file and returns its first problem, or "".
func (r *reader) read(name string, source repofile.File, use func(root *yamlfile.Node)) string {
	for _, via := range source.Via {
		r.tree.linkedFrom[via] = append(r.tree.linkedFrom[via], name)
	}
	if source.Err != nil {
		return fmt.Sprintf("%s: %v", name, source.Err)
	}
	var root *yamlfile.Node
	root, r.problems = yamlfile.Parse(source.Content, MaxFileSize)
	r.filterCost = 0
	use(root)
	if len(r.problems) == 0 {
		return ""
	}
	return fmt.Sprintf("%s: %v", name, r.problems[0])
}

func (r *reader) problem(line int, format string, args ...any) {
	r.problems = append(r.problems, yamlfile.Problem{Line: line, Message: fmt.Sprintf(format, args...)})
}

// fields returns the keys of a map, where an empty value is a map without any.
func (r *reader) fields(n *yamlfile.Node, example string) []yamlfile.Field {
	if n.Kind != yamlfile.Map && n.Kind != yamlfile.Null {
		r.problem(n.Line, "found %s where a map of keys belongs; write it like %q", n, example)
	}
	return n.Fields
}

// ignore passes over a key that other tools read, such as labels. A misspelt or
// misplaced key of ours is a problem, since skipping it could let more people approve.
func (r *reader) ignore(field yamlfile.Field, here ...string) {
	if near := yamlfile.Nearest(field.Key, here); near != "" {
		r.problem(field.Line, "unknown key %s; did you mean %q?", yamlfile.Quote(field.Key), near)
	} else if place, ok := places[field.Key]; ok {
		r.problem(field.Line, "%q has no effect here; put it %s", field.Key, place)
	}
}

var places = map[string]string{
	"approvers":        "at the top level of an OWNERS file, or under a filter",
	"filters":          "at the top level of an OWNERS file",
	"options":          "at the top level of an OWNERS file",
	"no_parent_owners": `under "options"`,
}

func (r *reader) aliases(root *yamlfile.Node) {
	for _, field := range r.fields(root, "aliases: {team: [alice, bob]}") {
		if field.Key != "aliases" {
			r.ignore(field, "aliases")
			continue
		}
		for _, alias := range r.fields(field.Value, "team: [alice, bob]") {
			name := strings.ToLower(alias.Key)
			r.tree.aliases[name] = append(r.tree.aliases[name], r.names(alias.Value)...)
		}
	}
	if len(root.Fields) > 0 && !slices.ContainsFunc(root.Fields, func(f yamlfile.Field) bool { return f.Key == "aliases" }) {
		r.problem(root.Fields[0].Line, `there is no "aliases" key; add it, and indent the aliases under it`)
	}
}

func (r *reader) owners(f *file, root *yamlfile.Node) {
	for _, field := range r.fields(root, "approvers: [alice, bob]") {
		switch field.Key {
		case "approvers":
			r.approvers(f, nil, field)
		case "reviewers":
			r.reviewers(f, nil, field)
		case "filters":
			for _, filter := range r.fields(field.Value, `'\.go$': {approvers: [alice]}`) {
				r.filter(f, filter)
			}
		case "options":
			r.options(f, field.Value)
		default:
			r.ignore(field, "approvers", "filters", "options")
		}
	}
}

func (r *reader) options(f *file, n *yamlfile.Node) {
	for _, field := range r.fields(n, "no_parent_owners: true") {
		if field.Key != "no_parent_owners" {
			r.ignore(field, "no_parent_owners")
			continue
		}
		var ok bool
		if f.noParentOwners, ok = field.Value.Bool(); !ok {
			r.problem(field.Line, "no_parent_owners must be true or false, not %s", field.Value)
		}
	}
}

func (r *reader) filter(f *file, filter yamlfile.Field) {
	if _, misplaced := places[filter.Key]; misplaced {
		r.ignore(filter)
		return
	}
	if r.filterCost += cost(filter.Key); r.filterCost > maxFilterCost {
		r.problem(filter.Line, "the filters are too large; use fewer, or smaller repeat counts")
		return
	}
	pattern, err := regexp.Compile(filter.Key)
	if err != nil {
		r.problem(filter.Line, `the filter %s is not a regular expression; write one such as '\.go$' or '.*'`, yamlfile.Quote(filter.Key))
		return
	}
	for _, field := range r.fields(filter.Value, "approvers: [alice]") {
		switch field.Key {
		case "approvers":
			r.approvers(f, pattern, field)
		case "reviewers":
			r.reviewers(f, pattern, field)
		default:
			r.ignore(field, "approvers")
		}
	}
}

// cost estimates the size of a compiled pattern without compiling it.
func cost(pattern string) int {
	var size func(*syntax.Regexp) int
	size = func(re *syntax.Regexp) int {
		n := 1 + len(re.Rune)
		for _, sub := range re.Sub {
			n += size(sub)
		}
		return n * max(1, re.Min, re.Max)
	}
	if len(pattern) > maxFilterCost {
		return len(pattern)
	}
	re, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return 0
	}
	return size(re)
}

var login = regexp.MustCompile(`^[\w-]+(\[bot\])?$`)

func (r *reader) approvers(f *file, filter *regexp.Regexp, approvers yamlfile.Field) {
	names := r.names(approvers.Value)
	if len(names) == 0 {
		return
	}
	usable := func(name string) bool {
		_, isAlias := r.tree.aliases[strings.ToLower(name)]
		return isAlias || login.MatchString(name)
	}
	if !slices.ContainsFunc(names, usable) && r.tree.aliasesProblem == "" {
		r.problem(approvers.Line, "%s is neither a login nor an alias; list GitHub logins, one to an item", yamlfile.Quote(names[0]))
	}
	f.approvers = append(f.approvers, r.grant(f, filter, names))
}

// reviewers finds no problems, since a reviewer who is passed over lets nobody else approve.
func (r *reader) reviewers(f *file, filter *regexp.Regexp, reviewers yamlfile.Field) {
	var lenient reader
	f.reviewers = append(f.reviewers, r.grant(f, filter, lenient.names(reviewers.Value)))
}

func (r *reader) grant(f *file, filter *regexp.Regexp, names []string) *grant {
	r.grants++
	return &grant{id: r.grants, depth: strings.Count(f.path, "/"), filter: filter, names: names}
}

func (r *reader) names(list *yamlfile.Node) []string {
	var names []string
	for _, item := range list.AsList() {
		switch name := strings.TrimPrefix(strings.TrimSpace(item.Text), "@"); {
		case name != "":
			names = append(names, name)
		case len(item.Items) > 0 || len(item.Fields) > 0: // anything empty names nobody
			r.problem(item.Line, `found %s where a login belongs; write each as "- alice"`, item)
		}
	}
	return names
}
