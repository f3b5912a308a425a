package config

import (
	"errors"
	"slices"
	"strings"
)

// RulesPaths are where a repository keeps its rules. The first that exists is read.
var RulesPaths = []string{".github/submit-queue.yaml", ".github/submit-queue.yml"}

// MaxRulesSize is the size in bytes of the largest rules file.
const MaxRulesSize = 64 << 10

// File is a valid rules file. The zero File holds the defaults.
type File struct {
	branches  []string
	settings  []setting
	overrides []override
}

// Origin is where a key is set.
type Origin struct {
	// Organization tells the organization's file from the repository's.
	Organization bool
	Line         int
}

// setting is one key that a file sets.
type setting struct {
	Origin
	key     string
	apply   func(*Rules)
	private bool
}

func (s setting) isLabels() bool {
	return strings.HasPrefix(s.key, "labels.") || s.key == "admission.labels" || s.key == "admission.by"
}

// override is the settings that only some repositories or branches have. A nil list stands for all.
type override struct {
	line                   int
	repositories, branches []string
	settings               []setting
}

// Serves reports whether the branch has a queue. Candidates' own branches never do.
func (f File) Serves(branch, defaultBranch string) bool {
	switch {
	case strings.HasPrefix(branch, "submit-queue/"), strings.HasPrefix(branch, "submit-queue-proved/"):
		return false
	case f.branches == nil:
		return branch == defaultBranch || matchesBranch([]string{"release-*", "release/*"}, branch)
	default:
		return matchesBranch(f.branches, branch)
	}
}

// For returns the rules of a branch: the defaults, then the file's own settings, then those of
// each override that names the branch, in order. The result shares nothing with the File.
func (f File) For(branch string) Rules { return resolve(f.settingsFor(branch)) }

// Branches returns the patterns under the key "branches", or nil if the file leaves it out.
func (f File) Branches() []string { return slices.Clone(f.branches) }

// Overridden returns the branch patterns that overrides name, in order and without repeats.
func (f File) Overridden() []string {
	var patterns []string
	for _, o := range f.overrides {
		for _, pattern := range o.branches {
			if !slices.Contains(patterns, pattern) {
				patterns = append(patterns, pattern)
			}
		}
	}
	return patterns
}

// Contradiction finds a label that both lets a pull request in and keeps it out. Each of two files may
// be valid, and have one only when it is put on the other by [Organization.Under].
func (f File) Contradiction() error {
	for _, branch := range append([]string{""}, f.Overridden()...) {
		if problems := contradictions(f.For(branch)); problems != nil {
			return errors.New("together with the organization's rules, " + problems[0])
		}
	}
	return nil
}

// layers gives the file's own settings and then its overrides.
func (f File) layers() []override {
	return append([]override{{settings: f.settings}}, f.overrides...)
}

func (f File) settingsFor(branch string) (settings []setting) {
	for _, o := range f.layers() {
		if o.branches == nil || branch != "" && matchesBranch(o.branches, branch) {
			settings = append(settings, o.settings...)
		}
	}
	return settings
}

func resolve(settings []setting) Rules {
	rules := defaults()
	for _, s := range settings {
		s.apply(&rules)
	}
	return rules
}
