package queue

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxDependencies bounds the calls that one description can cause.
const maxDependencies = 20

var (
	dependsOnLine = regexp.MustCompile(`(?im)^[ \t]*(?:[-*][ \t]+)?depends-on:(.*)$`)
	notProse      = regexp.MustCompile("(?s)<!--.*?-->|```.*?```")
)

// DependsOn reads the "Depends-On: #N" lines of the description. Beside the numbers it returns
// the references that it cannot follow, such as those into other repositories.
func (p PullRequest) DependsOn() (numbers []Number, foreign []string) {
	if !strings.Contains(strings.ToLower(p.Body), "depends-on:") {
		return nil, nil
	}
	sibling := strings.ToLower(p.URL[:strings.LastIndex(p.URL, "/")+1])
	for _, line := range dependsOnLine.FindAllStringSubmatch(notProse.ReplaceAllString(p.Body, ""), -1) {
		for word := range strings.FieldsSeq(strings.ReplaceAll(line[1], ",", " ")) {
			word = strings.Trim(word, ".;()")
			if !strings.ContainsAny(word, "#/") {
				continue
			}
			digits := strings.TrimPrefix(strings.ToLower(word), sibling)
			if repo, rest, ok := strings.Cut(digits, "#"); ok && (repo == "" || strings.Contains(repo, "/") && strings.HasSuffix(sibling, "/"+repo+"/pull/")) {
				digits = rest
			}
			n, err := strconv.ParseInt(digits, 10, 32)
			switch {
			case err == nil && slices.Contains(numbers, Number(n)):
			case err == nil && n > 0 && len(numbers) < maxDependencies:
				numbers = append(numbers, Number(n))
			default:
				foreign = append(foreign, word)
			}
		}
	}
	return numbers, foreign
}

func dependencyBlockers(r *Record, open map[Number]*Record) []Blocker {
	if cycle := cycleThrough(r, open); cycle != nil {
		return []Blocker{{Kind: BlockedCycle, PRs: cycle}}
	}
	var all []Blocker
	if r.Parent != 0 {
		all = append(all, Blocker{Kind: BlockedParent, PRs: []Number{r.Parent}})
	}
	numbers, foreign := r.DependsOn()
	var waiting, dead []Number
	for _, n := range numbers {
		switch state, read := r.Dependencies[n]; {
		case state == PullMerged:
		case state == PullOpen, !read:
			waiting = append(waiting, n)
		default:
			dead = append(dead, n)
		}
	}
	if waiting != nil {
		all = append(all, Blocker{Kind: BlockedDependency, PRs: waiting})
	}
	if dead != nil || foreign != nil {
		all = append(all, Blocker{Kind: BlockedDeadDependency, PRs: dead, Names: foreign})
	}
	return all
}

// cycleThrough gives a chain of waits that leads from r back to r, or nil.
func cycleThrough(r *Record, open map[Number]*Record) []Number {
	if r.Parent == 0 && len(r.Dependencies) == 0 {
		return nil
	}
	seen := map[Number]bool{}
	var walk func(from *Record, path []Number) []Number
	walk = func(from *Record, path []Number) []Number {
		for _, n := range append(slices.Sorted(maps.Keys(from.Dependencies)), from.Parent) {
			if n == r.Number {
				return append(path, n)
			}
			if next := open[n]; next != nil && !seen[n] {
				seen[n] = true
				if cycle := walk(next, append(path, n)); cycle != nil {
					return cycle
				}
			}
		}
		return nil
	}
	return walk(r, []Number{r.Number})
}
