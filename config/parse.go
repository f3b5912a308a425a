package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/yamlfile"
)

// Parse reads a rules file. Its error lists every problem, one to a line of text, each with
// the line of the file, the cause and a suggestion. With an error comes the zero File.
func Parse(data []byte) (File, error) {
	root := open(data)
	f, _ := layout{}.file(root)
	root.problems.checkOverrides(f)
	if err := root.problems.err(); err != nil {
		return File{}, err
	}
	return f, nil
}

// layout reads the structure of a file: its sections, its overrides, and which key may stand where.
type layout struct {
	// organization says that the file is an organization's.
	organization bool
}

// selectors lists the keys that say where rules hold.
func (l layout) selectors() []string {
	if l.organization {
		return []string{"repositories", "branches"}
	}
	return []string{"branches"}
}

func (l layout) file(root value) (f File, repositories []string) {
	for _, field := range root.fields("slots: 4") {
		switch {
		case field.name == "branches":
			f.branches = readBranches(field)
		case field.name == "repositories" && l.organization && field.Kind == yamlfile.Null:
			// The usual advice, to remove the key, could give every repository a queue.
			field.problem(`repositories has no value; list some, or write [] for none or ["*"] for all`)
		case field.name == "repositories" && l.organization:
			repositories = readRepositories(field)
		case field.name == "overrides":
			for _, item := range field.items() {
				f.overrides = append(f.overrides, l.override(item))
			}
		default:
			f.settings = append(f.settings, l.settings("", field, append(l.selectors(), "overrides")...)...)
		}
	}
	if len(f.Overridden()) > maxItems {
		root.problems.add(f.overrides[0].line, "overrides name more than %d branches; use patterns such as release-*", maxItems)
		f.overrides = nil
	}
	root.problems.checkLabels(f.settings)
	return f, repositories
}

func (l layout) override(v value) override {
	o := override{line: v.line}
	v.name = "an override"
	for _, field := range v.fields("branches: [release-*]") {
		switch {
		case field.name == "branches":
			o.line, o.branches = field.line, readBranches(field)
		case field.name == "repositories" && l.organization:
			field.nonEmpty("it names no repository")
			o.repositories = readRepositories(field)
		case field.name == "publish" && !l.organization:
			field.problem(`publish cannot be in an override; move it to the top level, where each entry has its own "branches"`)
		default:
			o.settings = append(o.settings, l.settings("", field, l.selectors()...)...)
		}
	}
	if o.branches == nil && o.repositories == nil && (v.Kind == yamlfile.Map || v.Kind == yamlfile.Null) {
		v.problem(`this override names no %s; add a key such as "branches: [release-*]"`, strings.Join(l.selectors(), " or "))
	}
	return o
}

// settings reads one field of a section. The caller reads the keys named in others.
func (l layout) settings(section string, field value, others ...string) []setting {
	switch path := section + field.name; {
	case path == "publish" && l.organization:
		field.problem("publish is valid only in a repository's own rules; move it to that repository's %s", RulesPaths[0])
		return nil
	case path == "repositories":
		field.problem("repositories is valid only in an organization's rules; those are in %s of its repository %s", OrganizationPaths[0], OrganizationRepository)
		return nil
	}
	if known := keysIn(section); !slices.Contains(known, field.name) {
		known = slices.DeleteFunc(known, func(key string) bool { return key == "publish" && l.organization })
		field.unknownKey(append(others, known...), placesOf(field.name))
		return nil
	}
	v := field.under(section)
	if i := slices.IndexFunc(keys, func(k key) bool { return k.path == v.name }); i >= 0 {
		return []setting{{Origin: Origin{Line: v.line}, key: v.name, apply: keys[i].read(v)}}
	}
	var settings []setting
	for _, inner := range v.fields(keysIn(v.name + ".")[0] + ": …") {
		settings = append(settings, l.settings(v.name+".", inner)...)
	}
	return settings
}

// checkOverrides finds overrides that can never apply, or that make the labels contradict.
func (p *problems) checkOverrides(f File) {
	for _, pattern := range f.Overridden() {
		p.checkLabels(f.settingsFor(pattern))
	}
	for _, o := range f.overrides {
		for _, name := range o.branches {
			if len(f.branches) > 0 && !strings.ContainsAny(name, `*?[{\`) && !matchesBranch(f.branches, name) {
				p.add(o.line, `the branch %s has an override but no queue; add it to the top-level "branches"`, yamlfile.Quote(name))
			}
		}
	}
}

// checkLabels blames the last of the settings about labels for their contradictions.
func (p *problems) checkLabels(settings []setting) {
	line := 0
	for _, s := range settings {
		if s.isLabels() {
			line = s.Line
		}
	}
	for _, problem := range contradictions(resolve(settings)) {
		p.add(line, "%s", problem)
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
