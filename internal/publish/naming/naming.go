// Package naming reads the names that say what to publish, for the rules and the command line alike.
package naming

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// DefaultTrailer is the key of the trailer that names a published commit's source.
const DefaultTrailer = "Source-commit"

// What the names must be, for messages.
const (
	WantFolder  = "a folder's path from the repository's root, such as staging/client"
	WantTrailer = "a key of up to 64 letters, digits and hyphens, such as " + DefaultTrailer
)

var trailerKey = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9-]{0,63}$`)

// IsTrailer reports whether git would read a line with this key as a trailer.
func IsTrailer(key string) bool { return trailerKey.MatchString(key) }

// Folder tidies a folder's path, and reports whether it lies beneath the repository's root.
func Folder(text string) (folder string, ok bool) {
	folder = path.Clean(text)
	outside := folder == "." || path.IsAbs(folder) || slices.Contains(strings.Split(text, "/"), "..")
	return folder, !outside && !strings.ContainsFunc(folder, unicode.IsControl)
}

// Tag renames a tag that fits the pattern from. What a * stands for there, it stands for in to.
func Tag(tag, from, to string) (renamed string, fits bool) {
	prefix, suffix, wild := strings.Cut(from, "*")
	rest, hasPrefix := strings.CutPrefix(tag, prefix)
	middle, hasSuffix := strings.CutSuffix(rest, suffix)
	if !hasPrefix || !hasSuffix || !wild && middle != "" {
		return "", false
	}
	return strings.Replace(to, "*", middle, 1), true
}
