package config

import (
	"regexp"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/wildcard"
	"github.com/submit-queue/submit-queue/internal/yamlfile"
)

// OrganizationRepository is the name of the repository that holds an organization's rules.
const OrganizationRepository = ".github"

// OrganizationPaths are where that repository keeps them. The first that exists is read.
var OrganizationPaths = []string{".github/submit-queue-org.yaml", ".github/submit-queue-org.yml"}

// Organization is an organization's valid rules file. The zero Organization sets nothing.
type Organization struct {
	// Private keeps what it sets out of [File.YAML], and drops the reasons of its freeze windows.
	Private bool

	repositories []string
	file         File
}

// ParseOrganization reads an organization's rules file, as [Parse] does a repository's.
func ParseOrganization(data []byte) (Organization, error) {
	root := open(data)
	var o Organization
	o.file, o.repositories = layout{organization: true}.file(root)
	// To try every repository with every branch would take too long, so each override stands for one of each.
	for _, override := range o.file.overrides {
		if slices.ContainsFunc(override.settings, setting.isLabels) {
			root.problems.checkLabels(o.Under(first(override.repositories), File{}).settingsFor(first(override.branches)))
		}
	}
	if err := root.problems.err(); err != nil {
		return Organization{}, err
	}
	return o, nil
}

// Lists reports whether a repository gets a queue without a rules file of its own. If the file does
// not say, all do, unless the server has them opt in.
func (o Organization) Lists(repository string, optIn bool) bool {
	if o.repositories == nil {
		return !optIn
	}
	return matchesRepository(o.repositories, repository)
}

// Repositories returns the patterns under the key "repositories", or nil if the file leaves it out.
func (o Organization) Repositories() []string { return slices.Clone(o.repositories) }

// Under returns a repository's file with the organization's rules beneath it. The repository is named
// without its owner, and "" stands for one that no override names.
func (o Organization) Under(repository string, own File) File {
	var layers []override
	for _, layer := range o.file.layers() {
		if layer.repositories == nil || repository != "" && matchesRepository(layer.repositories, repository) {
			layer.settings = slices.Clone(layer.settings)
			for i, s := range layer.settings {
				layer.settings[i] = s.inherited(o.Private)
			}
			layers = append(layers, layer)
		}
	}
	own.settings, own.overrides = nil, slices.Concat(layers, own.layers())
	if own.branches == nil {
		own.branches = o.file.branches
	}
	return own
}

// inherited marks a setting as the organization's.
func (s setting) inherited(private bool) setting {
	s.Organization, s.private = true, private
	if apply := s.apply; private && s.key == "freeze.windows" {
		s.apply = func(r *Rules) {
			apply(r)
			for i := range r.Freeze.Windows {
				r.Freeze.Windows[i].Reason = ""
			}
		}
	}
	return s
}

// matchesRepository goes by the last pattern that fits. One that starts with ! leaves a repository out.
func matchesRepository(patterns []string, repository string) bool {
	for _, pattern := range slices.Backward(patterns) {
		if name, excludes := strings.CutPrefix(pattern, "!"); wildcard.Match(name, repository) {
			return !excludes
		}
	}
	return false
}

func first(patterns []string) string {
	if len(patterns) == 0 {
		return ""
	}
	return patterns[0]
}

var repositoryPattern = regexp.MustCompile(`^!?[\w.*-]+$`)

func readRepositories(v value) []string {
	v.noCommas()
	patterns := v.each(func(item value) string {
		if !repositoryPattern.MatchString(item.Text) {
			item.want(`a repository's name without its owner, or a pattern such as "docs-*"`)
		}
		return item.Text
	})
	if strings.HasPrefix(first(patterns), "!") {
		v.problem(`%s starts by leaving %s out of nothing; put "*" before it`, v.name, yamlfile.Quote(patterns[0][1:]))
	}
	return patterns
}
