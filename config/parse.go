package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/yamlfile"
)

const (
	// maxProblems keeps the error readable when the file is not a rules file at all.
	maxProblems = 50
	// maxItems bounds each list, and with it the cost of checking one against another.
	maxItems = 200
)

// Parse reads a rules file. Its error lists every problem, one to a line of text, each with
// the line of the file, the cause and a suggestion. With an error comes the zero File.
func Parse(data []byte) (File, error) {
	root, problems := yamlfile.Parse(data, MaxRulesSize)
	p := parser{problems: problems}
	f, _ := p.file(value{root, "the file", root.Line})
	p.checkOverrides(f)
	if len(p.problems) > 0 {
		return File{}, p.err()
	}
	return f, nil
}

// parser collects problems, so that one reading reports them all.
type parser struct {
	problems []yamlfile.Problem
	// organization says that the file is an organization's.
	organization bool
}

// value is a node with the name and line by which messages refer to it.
type value struct {
	*yamlfile.Node
	name string
	line int
}

func (p *parser) problem(line int, format string, args ...any) {
	p.problems = append(p.problems, yamlfile.Problem{Line: line, Message: fmt.Sprintf(format, args...)})
}

// want reports that v is not what its key takes.
func (p *parser) want(v value, what string) {
	if v.Kind != yamlfile.Invalid {
		p.problem(v.line, "%s must be %s, not %s", v.name, what, v.Node)
	}
}

func (p *parser) err() error {
	slices.SortStableFunc(p.problems, func(a, b yamlfile.Problem) int { return cmp.Compare(a.Line, b.Line) })
	var errs []error
	seen := map[yamlfile.Problem]bool{} // an alias or an override may repeat a problem
	for _, problem := range p.problems {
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

// selectors lists the keys that say where rules hold.
func (p *parser) selectors() []string {
	if p.organization {
		return []string{"repositories", "branches"}
	}
	return []string{"branches"}
}

func (p *parser) file(root value) (f File, repositories []string) {
	for _, field := range p.fields(root, "slots: 4") {
		v := value{field.Value, field.Key, field.Line}
		switch {
		case field.Key == "branches":
			f.branches = p.branches(v)
		case field.Key == "repositories" && p.organization && v.Kind == yamlfile.Null:
			// The usual advice, to remove the key, could give every repository a queue.
			p.problem(v.line, `repositories has no value; list some, or write [] for none or ["*"] for all`)
		case field.Key == "repositories" && p.organization:
			repositories = p.repositories(v)
		case field.Key == "overrides":
			for _, item := range p.items(v) {
				f.overrides = append(f.overrides, p.override(item))
			}
		default:
			f.settings = append(f.settings, p.settings("", field, append(p.selectors(), "overrides")...)...)
		}
	}
	if len(f.Overridden()) > maxItems {
		p.problem(f.overrides[0].line, "overrides name more than %d branches; use patterns such as release-*", maxItems)
		f.overrides = nil
	}
	p.checkLabels(f.settings)
	return f, repositories
}

func (p *parser) override(v value) override {
	o := override{line: v.line}
	v.name = "an override"
	for _, field := range p.fields(v, "branches: [release-*]") {
		switch inner := (value{field.Value, field.Key, field.Line}); {
		case field.Key == "branches":
			o.line, o.branches = field.Line, p.branches(inner)
		case field.Key == "repositories" && p.organization:
			p.nonEmpty(inner, "it names no repository")
			o.repositories = p.repositories(inner)
		case field.Key == "publish" && !p.organization:
			p.problem(field.Line, `publish cannot be in an override; move it to the top level, where each entry has its own "branches"`)
		default:
			o.settings = append(o.settings, p.settings("", field, p.selectors()...)...)
		}
	}
	if o.branches == nil && o.repositories == nil && (v.Kind == yamlfile.Map || v.Kind == yamlfile.Null) {
		p.problem(v.line, `this override names no %s; add a key such as "branches: [release-*]"`, strings.Join(p.selectors(), " or "))
	}
	return o
}

// settings reads one field of a section. The caller reads the keys named in others.
func (p *parser) settings(section string, field yamlfile.Field, others ...string) []setting {
	switch path := section + field.Key; {
	case path == "publish" && p.organization:
		p.problem(field.Line, "publish is valid only in a repository's own rules; move it to that repository's %s", RulesPaths[0])
		return nil
	case path == "repositories":
		p.problem(field.Line, "repositories is valid only in an organization's rules; those are in %s of its repository %s", OrganizationPaths[0], OrganizationRepository)
		return nil
	}
	if known := keysIn(section); !slices.Contains(known, field.Key) {
		known = slices.DeleteFunc(known, func(key string) bool { return key == "publish" && p.organization })
		p.unknownKey(field, append(others, known...), placesOf(field.Key))
		return nil
	}
	v := value{field.Value, section + field.Key, field.Line}
	if i := slices.IndexFunc(keys, func(k key) bool { return k.path == v.name }); i >= 0 {
		return []setting{{Origin: Origin{Line: v.line}, key: v.name, apply: keys[i].read(p, v)}}
	}
	var settings []setting
	for _, inner := range p.fields(v, keysIn(v.name + ".")[0]+": …") {
		settings = append(settings, p.settings(v.name+".", inner)...)
	}
	return settings
}

// fields returns the keys of a map. One whose keys are all commented out has none.
func (p *parser) fields(v value, example string) []yamlfile.Field {
	if v.Kind != yamlfile.Map && v.Kind != yamlfile.Null {
		p.want(v, fmt.Sprintf("a map of keys such as %q", example))
	}
	return v.Fields
}

func (p *parser) unknownKey(field yamlfile.Field, known, elsewhere []string) {
	fix := "the keys here are " + strings.Join(known, ", ")
	if near := yamlfile.Nearest(field.Key, known); near != "" {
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
	p.problem(field.Line, "unknown key %s; %s", yamlfile.Quote(field.Key), fix)
}

// checkOverrides finds overrides that can never apply, or that make the labels contradict.
func (p *parser) checkOverrides(f File) {
	for _, pattern := range f.Overridden() {
		p.checkLabels(f.settingsFor(pattern))
	}
	for _, o := range f.overrides {
		for _, name := range o.branches {
			if len(f.branches) > 0 && !strings.ContainsAny(name, `*?[{\`) && !matchesBranch(f.branches, name) {
				p.problem(o.line, `the branch %s has an override but no queue; add it to the top-level "branches"`, yamlfile.Quote(name))
			}
		}
	}
}

// checkLabels blames the last of the settings about labels for their contradictions.
func (p *parser) checkLabels(settings []setting) {
	line := 0
	for _, s := range settings {
		if s.isLabels() {
			line = s.Line
		}
	}
	for _, problem := range contradictions(resolve(settings)) {
		p.problem(line, "%s", problem)
	}
}

// contradictions finds labels that both let a pull request in and keep it out.
func contradictions(rules Rules) (problems []string) {
	admitting, problem := rules.Labels.Required, "is both required and blocking, so nothing could merge; take it out of labels.required"
	if rules.Admission.ByReviews() {
		admitting, problem = rules.Admission.Labels, "both asks for the queue and blocks it; take it out of admission.labels"
	}
	for _, label := range admitting {
		if rules.Labels.Blocks(label) {
			problems = append(problems, fmt.Sprintf("the label %s %s or labels.blocking", yamlfile.Quote(label), problem))
		}
	}
	return problems
}
