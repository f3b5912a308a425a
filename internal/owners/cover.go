package owners

import (
	"iter"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/submit-queue/submit-queue/queue"
)

// Coverage says what a change still needs. Its lists are sorted.
type Coverage struct {
	// Uncovered are the changed files that lack an approval.
	Uncovered []string
	// Suggested are the fewest people who could approve the uncovered files that have owners.
	Suggested []queue.Login
	// Problems name the unreadable files that keep some of them uncovered, with line and fix.
	// They are plain text that quotes those files.
	Problems []string
}

// Approver is someone who has approved explicitly.
type Approver struct {
	Login queue.Login
	// OwnOnly says that they lack write access, and so cannot approve a file that has no owner.
	OwnOnly bool
	// Earlier says that they approved an earlier head, which changed the files in Saw. Their
	// approval covers only those, and none that decides who owns what.
	Earlier bool
	Saw     []string // sorted
}

// Cover judges each changed file on its own. A rename changes both of its paths, and a change to
// the target of a linked OWNERS file changes that file too. The author approves their own files
// implicitly and is never suggested; "" stands for no such author. Those who are unable to approve are
// suggested only for files that have no other owner.
//
// A file without owners needs any writer's approval. Nobody can approve a file beneath an
// unreadable OWNERS file, unless the change touches that OWNERS file too: then it counts as absent.
func (t *Tree) Cover(changed []string, approvers []Approver, author queue.Login, unable ...queue.Login) Coverage {
	if t == nil {
		t = &Tree{}
	}
	changed = t.withLinks(changed)
	var (
		coverage Coverage
		problems = map[string]bool{}
		needs    []owners
		// Most files share their owners with many others.
		expanded = map[string]owners{}
		needed   = map[string]bool{}
	)
	for _, name := range changed {
		grants, problem := t.grantsFor(name, changed)
		if problem != "" {
			problems[problem] = true
			coverage.Uncovered = append(coverage.Uncovered, name)
			continue
		}
		key := keyOf(grants.approvers)
		o, known := expanded[key]
		if !known {
			o = t.expand(grants.approvers)
			expanded[key] = o
		}
		covers := func(a Approver) bool { return (len(o) == 0 && !a.OwnOnly || o.has(a.Login)) && t.reaches(a, name) }
		if o.has(author) || slices.ContainsFunc(approvers, covers) {
			continue
		}
		coverage.Uncovered = append(coverage.Uncovered, name)
		if len(o) > 0 && !needed[key] {
			needs, needed[key] = append(needs, o.preferablyNot(unable)), true
		}
	}
	coverage.Suggested = fewest(needs)
	coverage.Problems = slices.Sorted(maps.Keys(problems))
	return coverage
}

// reaches reports whether an approval extends to a file, whoever owns it.
func (t *Tree) reaches(a Approver, name string) bool {
	_, saw := slices.BinarySearch(a.Saw, name)
	return !a.Earlier || saw && !t.decidesOwners(name)
}

// grantsFor climbs from a file's folder to the root. Changed is sorted.
func (t *Tree) grantsFor(name string, changed []string) (all grants, problem string) {
	if t.aliasesProblem != "" && (name == aliasesPath || slices.Contains(t.linkedFrom[name], aliasesPath)) {
		return all, "" // its owners cannot be told, and somebody must be able to repair it
	}
	for dir := path.Dir(name); ; dir = path.Dir(dir) {
		switch f := t.files[dir]; {
		case f == nil:
		case f.problem == "":
			relative := strings.TrimPrefix(name, dir+"/")
			all.approvers = appendMatching(all.approvers, f.approvers, relative)
			all.reviewers = appendMatching(all.reviewers, f.reviewers, relative)
			// With nobody found yet, stopping would hand the file to every writer.
			if f.noParentOwners && t.namesAnyone(all.approvers) {
				dir = "."
			}
		default:
			if _, repairs := slices.BinarySearch(changed, f.path); !repairs {
				return grants{}, f.problem
			}
		}
		if dir == "." || dir == "/" {
			break
		}
	}
	if len(all.approvers) > 0 && t.aliasesProblem != "" {
		return grants{}, t.aliasesProblem
	}
	return all, ""
}

func appendMatching(found, from []*grant, relative string) []*grant {
	for _, g := range from {
		if g.filter == nil || g.filter.MatchString(relative) {
			found = append(found, g)
		}
	}
	return found
}

func (t *Tree) namesAnyone(grants []*grant) bool {
	for range t.people(grants) {
		return true
	}
	return false
}

func keyOf(grants []*grant) string {
	var key []byte
	for _, g := range grants {
		key = append(strconv.AppendInt(key, int64(g.id), 36), ' ')
	}
	return string(key)
}

// owners are the people who may approve a file, by lower-case login.
type owners map[string]owner

type owner struct {
	login queue.Login
	depth int // of the nearest folder that names them
}

func (o owners) has(login queue.Login) bool {
	_, ok := o[strings.ToLower(string(login))]
	return ok
}

func (o owners) preferablyNot(unable []queue.Login) owners {
	if !slices.ContainsFunc(unable, o.has) {
		return o
	}
	others := maps.Clone(o)
	maps.DeleteFunc(others, func(_ string, one owner) bool { return slices.ContainsFunc(unable, one.login.Is) })
	if len(others) == 0 {
		return o
	}
	return others
}

func (t *Tree) expand(grants []*grant) owners { return maps.Collect(t.people(grants)) }

// people yields each person whom the grants name, once, following aliases within aliases.
func (t *Tree) people(grants []*grant) iter.Seq2[string, owner] {
	return func(yield func(string, owner) bool) {
		seen := map[string]bool{}
		for _, g := range grants {
			for pending := slices.Clone(g.names); len(pending) > 0; pending = pending[1:] {
				name, folded := pending[0], strings.ToLower(pending[0])
				if seen[folded] {
					continue
				}
				seen[folded] = true
				members, isAlias := t.aliases[folded]
				pending = append(pending, members...)
				// An alias that lists its own name means the person of that name.
				isPerson := !isAlias || slices.ContainsFunc(members, func(m string) bool { return strings.EqualFold(m, name) })
				if isPerson && login.MatchString(name) && !yield(folded, owner{queue.Login(name), g.depth}) {
					return
				}
			}
		}
	}
}
