// Package importer turns another merge queue's configuration into rules, never silently looser.
//
// A format's reader takes the values that it understands from the file's tree (value.go), and
// fills in a draft (draft.go). Whatever it leaves unread counts as having restricted merging, so
// a gap in a reader shows as a warning rather than as an open gate.
package importer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/submit-queue/submit-queue/internal/yamlfile"
)

const (
	// MaxSize is the size in bytes of the largest file. One Prow configuration may serve
	// thousands of repositories.
	MaxSize = 8 << 20
	maxKeys = 500_000
)

// Source is a file to import.
type Source struct {
	Name string // only its extension matters
	Data []byte

	// The rest is for Tide, whose file serves many repositories. Repo is OWNER/REPO. Without it, the
	// rules are those of the organization Org, which may be empty if the file has only one.
	Repo, Org string
	// KeepPlugins says that Prow's plugins go on answering commands and setting labels.
	KeepPlugins bool
}

// Result is what an import gives.
type Result struct {
	Format string   // the other queue's name
	Rules  string   // a valid rules file, of a repository or an organization
	Losses []Loss   // in the file's order
	Notes  []string // what else changes with the move
}

// Loss is a part of the file that the rules do not carry over.
type Loss struct {
	Line int
	What string // its key or its text
	Why  string // and what to do about it
	// Restricting says that it kept pull requests from merging, or may have.
	Restricting bool
}

// Looser reports whether the rules may merge what the other queue refused.
func (r Result) Looser() bool {
	return slices.ContainsFunc(r.Losses, func(l Loss) bool { return l.Restricting })
}

// format is one queue's kind of file.
type format struct {
	name string
	toml bool
	// marks are top-level keys, of which any one tells the format.
	marks []string
	read  func(root *value, d *draft) error
}

var formats = []format{
	{"bors", true, []string{"status", "pr_status", "pr-status"}, readBors},
	{"Kodiak", true, []string{"merge", "update", "approve", "version"}, readKodiak},
	{"Tide", false, []string{"tide"}, readTide},
	{"Mergify", false, []string{"queue_rules", "pull_request_rules", "merge_protections", "merge_queue", "extends"}, readMergify},
	{"Bulldozer", false, []string{"merge", "update", "remote"}, readBulldozer},
	{"GitHub's merge queue", false, []string{"rules"}, readRuleset},
}

var errWrongKind = errors.New("this is no configuration that import knows; give it a bors.toml, Prow's config.yaml " +
	`with its "tide" section, a .mergify.yml, a .kodiak.toml, a .bulldozer.yml, or one ruleset as GitHub exports it`)

// Import tells the file's format from its content, and translates it.
func Import(src Source) (Result, error) {
	tree, isTOML, err := parse(src)
	if err != nil {
		return Result{}, err
	}
	d := newDraft(tree, src)
	root := d.root
	if root.has("checks", "admission", "slots", "max_batch", "overrides") {
		return Result{}, errors.New(`this looks like a rules file of submit-queue already; "check-config" validates it`)
	}
	i := slices.IndexFunc(formats, func(f format) bool { return f.toml == isTOML && root.has(f.marks...) })
	switch {
	case i < 0:
		return Result{}, errWrongKind
	case formats[i].name == "Tide" && src.Repo == "":
		return importTideOrganization(tree, src)
	case formats[i].name != "Tide" && (src.Org != "" || src.KeepPlugins):
		return Result{}, fmt.Errorf("this configures %s in one repository, but --keep-plugins or --org is for Tide; leave it out", formats[i].name)
	}
	if err := formats[i].read(root, d); err != nil {
		return Result{}, err
	}
	root.loseUnread()
	rules, err := d.finish()
	if err != nil {
		return Result{}, err
	}
	return Result{formats[i].name, "# Imported from " + formats[i].name + ".\n" + rules, inOrder(d.losses), d.notes}, nil
}

// startsAsTOML matches comments, and then a table's header or an assignment.
var startsAsTOML = regexp.MustCompile(`^(?:\s|#.*\n)*(?:\[[\w.]+\]|[\w.-]+\s*=)`)

func parse(src Source) (tree *yamlfile.Node, isTOML bool, err error) {
	if len(src.Data) > MaxSize {
		return nil, false, fmt.Errorf("the file is larger than %d MiB, which no queue's configuration is", MaxSize>>20)
	}
	text, problem := yamlfile.Decode(src.Data, MaxSize)
	if problem != nil {
		return nil, false, *problem
	}
	switch start := strings.TrimSpace(text); {
	case start == "":
		return nil, false, errors.New("the file is empty; give import the other queue's configuration")
	case strings.HasPrefix(start, "```"):
		return nil, false, errors.New("the file starts with a Markdown fence; remove the lines of ``` around it")
	}
	if strings.EqualFold(path.Ext(src.Name), ".toml") || startsAsTOML.MatchString(text) {
		tree, err = parseTOML(text)
		return tree, true, err
	}
	if json.Valid([]byte(text)) {
		text = jsonString.ReplaceAllStringFunc(text, asYAMLString)
	}
	tree, problems := yamlfile.ParseLarge([]byte(text), MaxSize, maxKeys)
	if len(problems) == 0 {
		return tree, false, nil
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok && strings.EqualFold(path.Ext(src.Name), ".json") {
		line := 1 + strings.Count(text[:syntax.Offset], "\n")
		return nil, false, fmt.Errorf("line %d: this is not valid JSON (%w); export the ruleset again, and add no comments", line, syntax)
	}
	if slices.Contains([]string{".yaml", ".yml", ".json", ""}, strings.ToLower(path.Ext(src.Name))) {
		return nil, false, problems[0]
	}
	return nil, false, fmt.Errorf("%w (%w)", errWrongKind, problems[0])
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// asYAMLString rewrites the one thing in JSON that is not YAML too: an emoji escaped as two halves.
func asYAMLString(quoted string) string {
	var text string
	if json.Unmarshal([]byte(quoted), &text) != nil {
		return quoted
	}
	return strconv.Quote(text)
}

// inOrder sorts losses by line, without the repeats that anchors and shared conditions make.
func inOrder(losses []Loss) []Loss {
	slices.SortFunc(losses, func(a, b Loss) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.What, b.What), cmp.Compare(a.Why, b.Why))
	})
	return slices.Compact(losses)
}
