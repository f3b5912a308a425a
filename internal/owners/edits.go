package owners

import (
	"maps"
	"slices"
)

// EditedBy reports whether changing these files could change who owns what.
func (t *Tree) EditedBy(changed []string) bool { return slices.ContainsFunc(changed, t.decidesOwners) }

// decidesOwners reports whether the path is an OWNERS or OWNERS_ALIASES file, or one that a link
// of that name leads through or to.
func (t *Tree) decidesOwners(name string) bool {
	return IsOwnersFile(name) || t != nil && t.linkedFrom[name] != nil
}

// withLinks adds the linked OWNERS files that change along with these files, and sorts them all.
func (t *Tree) withLinks(changed []string) []string {
	all := slices.Clone(changed)
	for _, name := range changed {
		all = append(all, t.linkedFrom[name]...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Breakage says what is wrong with the first file that a change leaves invalid, or "" if there is
// none. The change turns t into after. A file that was invalid before counts only if it is edited.
func (t *Tree) Breakage(after *Tree, changed []string) string {
	edited, was, is := after.withLinks(changed), t.problems(), after.problems()
	for _, name := range slices.Sorted(maps.Keys(is)) {
		// Invalid aliases hide some faults of OWNERS files, which must not block their repair.
		known := was[name] != "" || was[aliasesPath] != ""
		if !known || slices.Contains(edited, name) {
			return is[name]
		}
	}
	return ""
}

// problems gives what is wrong with each invalid file. Aliases mean nothing without an OWNERS file.
func (t *Tree) problems() map[string]string {
	if t.Empty() {
		return nil
	}
	problems := map[string]string{}
	if t.aliasesProblem != "" {
		problems[aliasesPath] = t.aliasesProblem
	}
	for _, f := range t.files {
		if f.problem != "" {
			problems[f.path] = f.problem
		}
	}
	return problems
}
