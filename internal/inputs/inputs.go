// Package inputs says which files each check reads, by checks.inputs and checks.inert. It is pure.
package inputs

import (
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/wildcard"
)

// Lists are a branch's lists of files, ready for matching.
type Lists struct {
	// own is by the check's name in lower case.
	own   map[string]wildcard.Globs
	inert wildcard.Globs
	any   bool
}

// Of prepares the lists in some rules.
func Of(rules config.Checks) Lists {
	l := Lists{inert: wildcard.Compile(rules.Inert), any: len(rules.Inputs)+len(rules.Inert) > 0}
	if len(rules.Inputs) > 0 {
		l.own = make(map[string]wildcard.Globs, len(rules.Inputs))
	}
	for check, patterns := range rules.Inputs {
		l.own[strings.ToLower(check)] = wildcard.Compile(patterns)
	}
	return l
}

// Any reports whether there is a list. With none, every check reads every file.
func (l Lists) Any() bool { return l.any }

// Lists reports whether any of the files is among a check's own inputs. Those of a check with no
// entry are all but the inert files.
func (l Lists) Lists(check string, files ...string) bool {
	own, listed := l.own[strings.ToLower(check)]
	return slices.ContainsFunc(files, func(file string) bool { return own.Match(file) || !listed && !l.inert.Match(file) })
}

// Shared reports whether every check reads a file, whatever its own inputs are. That errs towards
// running: a file that the lists forgot is nobody's to skip.
func (l Lists) Shared(file string) bool {
	if strings.HasPrefix(file, ".github/") {
		return true
	}
	for _, own := range l.own {
		if own.Match(file) {
			return false
		}
	}
	return !l.inert.Match(file)
}

// Reads reports whether a check reads any of the files.
func (l Lists) Reads(check string, files ...string) bool {
	return l.Lists(check, files...) || slices.ContainsFunc(files, l.Shared)
}

// Readers tells of each check whether it reads a file.
func (l Lists) Readers(checks []string, file string) []bool {
	readers, shared := make([]bool, len(checks)), l.Shared(file)
	for i, check := range checks {
		readers[i] = shared || l.Lists(check, file)
	}
	return readers
}
