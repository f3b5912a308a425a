package importer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/config"
)

// maxNames is the length of the longest list that rules take.
const maxNames = 200

// organization is an organization's rules so far: those of each repository, to be said once where they agree.
type organization struct {
	// members begin with the one called "*", if the old queue served repositories that its file does not name.
	members []member
	// unserved are the repositories that the file names and the old queue did not serve.
	unserved []string
	losses   []Loss
	notes    []string
}

type member struct {
	name      string
	top       settings
	overrides []branchOverride
}

// everyOther is the name of the member that stands for the repositories that are not named.
const everyOther = "*"

// add takes in one repository's draft.
func (o *organization) add(name string, d *draft) error {
	top, overrides, err := d.settle()
	o.members, o.losses = append(o.members, member{name, top, overrides}), append(o.losses, d.losses...)
	for _, note := range d.notes {
		if !slices.Contains(o.notes, note) {
			o.notes = append(o.notes, note)
		}
	}
	return err
}

// finish prints what the repositories share, then where each differs, then what holds on some branches.
func (o *organization) finish() (string, error) {
	shared := o.shared()
	var overrides strings.Builder
	for _, g := range o.groups(func(m member) string { return o.difference(m, shared).print("    ") }) {
		for _, selector := range o.selectors(g.names) {
			fmt.Fprintf(&overrides, "  - repositories: %s\n%s", selector, g.text)
		}
	}
	for _, g := range o.groups(func(m member) string { return printOverrides(m.overrides, "") }) {
		for _, selector := range o.selectors(g.names) {
			overrides.WriteString(printOverrides(g.first.overrides, selector))
		}
	}
	rules := "repositories: " + list(o.served()) + "\n" + shared.print("")
	if overrides.Len() > 0 {
		rules += "overrides:\n" + overrides.String()
	}
	if _, err := config.ParseOrganization([]byte(rules)); err != nil {
		return "", fmt.Errorf("one file cannot hold these rules (%s); import each repository with --repo OWNER/REPO", firstOf(err))
	}
	return rules, nil
}

func (o *organization) served() []string {
	if o.members[0].name == everyOther {
		return allBut(o.unserved)
	}
	var names []string
	for _, m := range o.members {
		names = append(names, m.name)
	}
	return names
}

func allBut(names []string) []string {
	patterns := []string{everyOther}
	for _, name := range names {
		patterns = append(patterns, "!"+name)
	}
	return patterns
}

// shared gives the keys of the top level: those of the unnamed repositories or, if there are none,
// those that all have alike. An override can give a key its default again only if that can be written.
func (o *organization) shared() settings {
	first := o.members[0]
	shared := maps.Clone(first.top)
	for _, key := range ruleKeys {
		if slices.ContainsFunc(o.members, func(m member) bool {
			own := m.top[key.path].yaml
			if first.name != everyOther {
				return own != first.top[key.path].yaml
			}
			return own == "" && key.standard == "" && key.path != "branches"
		}) {
			delete(shared, key.path)
		}
	}
	return shared
}

// difference gives the keys that a repository must set on top of the shared ones.
func (o *organization) difference(m member, shared settings) settings {
	different := settings{}
	for _, key := range ruleKeys {
		own, beneath := m.top[key.path], shared[key.path]
		switch {
		case own.yaml == beneath.yaml:
		case key.path == "branches":
			why := fmt.Sprintf("the organization's rules give all repositories the same branches, and %s had others; set branches in its own rules file", m.name)
			o.losses = append(o.losses, cmp.Or(own.from, beneath.from).loss(why, own.yaml != ""))
		default:
			different.set(key.path, cmp.Or(own.yaml, key.standard), own.from)
		}
	}
	return different
}

// group is the repositories that need the same text.
type group struct {
	text  string
	first member
	names []string
}

// groups leaves out the repositories that need none.
func (o *organization) groups(text func(member) string) (groups []group) {
	for _, m := range o.members {
		own := text(m)
		if i := slices.IndexFunc(groups, func(g group) bool { return g.text == own }); i >= 0 {
			groups[i].names = append(groups[i].names, m.name)
		} else if own != "" {
			groups = append(groups, group{own, m, []string{m.name}})
		}
	}
	return groups
}

// selectors gives lists of patterns that together match these members and no other.
func (o *organization) selectors(names []string) (lists []string) {
	if names[0] != everyOther {
		for some := range slices.Chunk(names, maxNames) {
			lists = append(lists, list(some))
		}
		return lists
	}
	var others []string
	for _, m := range o.members {
		if !slices.Contains(names, m.name) {
			others = append(others, m.name)
		}
	}
	return []string{list(allBut(others))}
}
