package config

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/submit-queue/submit-queue/internal/yamlfile"
)

// Approver is what approves a pull request.
type Approver string

// The sources of approval.
const (
	ByLabels  Approver = "labels"
	ByReviews Approver = "reviews"
)

// maxReviews is the most that GitHub's own rules can ask for.
const maxReviews = 10

// Admission says what lets a pull request into the queue. Reviews, Labels and Automatic
// hold only with ByReviews.
type Admission struct {
	By Approver `yaml:"by"`
	// Reviews is how many writers other than the author must approve. Protection may ask for more.
	Reviews int `yaml:"reviews"`
	// Labels are those of which any one asks for the queue.
	Labels []string `yaml:"labels,flow"`
	// KeepApproval is nil where the rules leave it to By. See KeepsApproval.
	KeepApproval *bool       `yaml:"keep_approval,omitempty"`
	Automatic    []Automatic `yaml:"automatic"`
}

// Automatic describes pull requests that ask for the queue by themselves.
type Automatic struct {
	// Authors are exact logins: the person "renovate" is not the App "renovate[bot]".
	Authors []string `yaml:"authors,flow"`
	// Paths, unless empty, are patterns of which every changed file must match one.
	Paths []string `yaml:"paths,flow,omitempty"`
	// Reviews, unless nil, stands in place of Admission.Reviews.
	Reviews *int `yaml:"reviews,omitempty"`
}

// ByReviews reports whether reviews approve, in place of labels.required.
func (a Admission) ByReviews() bool { return a.By == ByReviews }

// KeepsApproval reports whether an approval lasts through an update that changes nothing.
func (a Admission) KeepsApproval() bool {
	if a.KeepApproval == nil {
		return a.ByReviews()
	}
	return *a.KeepApproval
}

// Requests reports whether the label asks for the queue, in any letter case.
func (a Admission) Requests(label string) bool { return a.ByReviews() && containsFold(a.Labels, label) }

// Lists reports whether any entry of Automatic lists the author.
func (a Admission) Lists(author string) bool {
	return a.ByReviews() && slices.ContainsFunc(a.Automatic, func(entry Automatic) bool { return entry.Lists(author) })
}

// Lists reports whether login is one of Authors, in any letter case.
func (a Automatic) Lists(login string) bool { return containsFold(a.Authors, login) }

// Covers reports whether a pull request may change this file.
func (a Automatic) Covers(file string) bool { return len(a.Paths) == 0 || matchesBranch(a.Paths, file) }

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
}

// The next two keys hold pointers, so each Rules gets its own copy.

func keepApproval(v value) func(*Rules) {
	keep := readBoolean(v)
	return func(r *Rules) { r.Admission.KeepApproval = new(keep) }
}

func automatic(v value) func(*Rules) {
	var entries []Automatic
	for _, item := range v.items() {
		entries = append(entries, readAutomatic(item))
	}
	return func(r *Rules) {
		r.Admission.Automatic = nil
		for _, a := range entries {
			a.Authors, a.Paths = slices.Clone(a.Authors), slices.Clone(a.Paths)
			if a.Reviews != nil {
				a.Reviews = new(*a.Reviews)
			}
			r.Admission.Automatic = append(r.Admission.Automatic, a)
		}
	}
}

func readAutomatic(v value) Automatic {
	const example = `authors: ["dependabot[bot]"]`
	var a Automatic
	for _, field := range v.fields("authors: …") {
		switch field.name {
		case "authors":
			a.Authors = readAuthors(field)
		case "paths":
			a.Paths = readChangedPaths(field)
		case "reviews":
			a.Reviews = new(between(0, maxReviews)(field))
		default:
			field.unknownKey([]string{"authors", "paths", "reviews"}, nil)
		}
	}
	if a.Authors == nil && (v.Kind == yamlfile.Map || v.Kind == yamlfile.Null) {
		v.problem("this entry of admission.automatic names no authors; add a key such as %s", example)
	}
	return a
}

func readAuthors(v value) []string {
	if v.Kind == yamlfile.List && len(v.Items) == 0 {
		v.problem("authors is empty, so this entry matches nothing; list some, or remove the entry")
	}
	return v.each(func(item value) string {
		login := strings.TrimPrefix(item.Text, "@")
		switch {
		case !botLogin.MatchString(login):
			item.want(`an exact login, such as "dependabot[bot]"`)
		case containsFold([]string{"dependabot", "renovate"}, login):
			item.problem("%s is not the App's login; write %q", item.Node, login+"[bot]")
		}
		return login
	})
}

func readChangedPaths(v value) []string {
	v.nonEmpty("it names no file")
	return readPaths(v)
}

func readPaths(v value) []string {
	v.noCommas()
	return v.each(func(item value) string {
		path := item.Text
		if !doublestar.ValidatePattern(path) || path[0] == '!' || path[0] == '/' || strings.HasPrefix(path, "./") || strings.HasSuffix(path, "/") {
			item.want("a file's path from the repository's root, or a pattern such as **/go.mod or vendor/**")
		} else {
			item.cheapToMatch()
		}
		return path
	})
}
