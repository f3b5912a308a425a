package config

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/publish/naming"
	"github.com/submit-queue/submit-queue/internal/yamlfile"
)

// Publication is a folder that is published as a repository of its own.
type Publication struct {
	// Path is the folder, from the repository's root.
	Path string `yaml:"path"`
	// To is the destination, as "owner/name".
	To string `yaml:"to"`
	// Branches holds patterns. When it is nil, the default branch alone is published.
	Branches []string `yaml:"branches,flow,omitempty"`
	// Trailer is the key of the line that names each commit's original.
	Trailer string `yaml:"trailer"`
	// Tags gives, for a pattern of the source's tags, the patterns of their names in the destination.
	Tags map[string][]string `yaml:"tags,flow,omitempty"`
	// AllowPublic lets more people see the destination than may see the source.
	AllowPublic bool `yaml:"allow_public"`
}

// Lists reports whether a branch is published. Candidates' branches never are.
func (p Publication) Lists(branch, defaultBranch string) bool {
	if p.Branches == nil {
		return branch == defaultBranch
	}
	return File{branches: p.Branches}.Serves(branch, defaultBranch)
}

// TagNames gives the names that a tag of the source has in the destination.
func (p Publication) TagNames(tag string) (names []string) {
	for from, targets := range p.Tags {
		for _, to := range targets {
			if name, fits := naming.Tag(tag, from, to); fits {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Publications returns what is under the key "publish", which is the same for every branch.
func (f File) Publications() []Publication { return f.For("").Publish }

func publish(v value) func(*Rules) {
	var entries []Publication
	for _, item := range v.items() {
		entry := readPublication(item)
		if entry.To != "" && slices.ContainsFunc(entries, func(e Publication) bool { return strings.EqualFold(e.To, entry.To) }) {
			item.problem("publish names %s twice, and a repository can hold only one folder; remove one entry", yamlfile.Quote(entry.To))
		}
		entries = append(entries, entry)
	}
	return func(r *Rules) {
		r.Publish = nil
		for _, e := range entries {
			e.Branches, e.Tags = slices.Clone(e.Branches), maps.Clone(e.Tags)
			for from, targets := range e.Tags {
				e.Tags[from] = slices.Clone(targets)
			}
			r.Publish = append(r.Publish, e)
		}
	}
}

var (
	fullName = regexp.MustCompile(`^[\w-]+/[\w.-]{1,100}$`)
	// tagPattern is a name that git allows, but for at most one *.
	tagPattern = regexp.MustCompile(`^[^\x00-\x20\x7f~^:?*\[\\]*\*?[^\x00-\x20\x7f~^:?*\[\\]*$`)
)

func readPublication(v value) Publication {
	entry := Publication{Trailer: naming.DefaultTrailer}
	fields := v.fields("path: staging/client")
	for _, field := range fields {
		switch field.name {
		case "path":
			entry.Path, _ = naming.Folder(field.textThat(naming.WantFolder, func(text string) bool {
				_, ok := naming.Folder(text)
				return ok && !strings.ContainsAny(text, `*\`)
			}))
		case "to":
			entry.To = field.textThat("a repository's full name, such as acme/client", func(text string) bool {
				return fullName.MatchString(text) && !strings.HasSuffix(text, ".git") && path.Clean(text) == text
			})
		case "branches":
			entry.Branches = readBranches(field)
		case "trailer":
			entry.Trailer = field.textThat(naming.WantTrailer, naming.IsTrailer)
		case "tags":
			entry.Tags = readTags(field)
		case "allow_public":
			entry.AllowPublic = readBoolean(field)
		default:
			field.unknownKey([]string{"path", "to", "branches", "trailer", "tags", "allow_public"}, nil)
		}
	}
	for _, needed := range []string{"path", "to"} {
		has := slices.ContainsFunc(fields, func(f value) bool { return f.name == needed })
		if !has && (v.Kind == yamlfile.Map || v.Kind == yamlfile.Null) {
			v.problem(`this entry of publish has no %q; each needs both, as in {path: staging/client, to: acme/client}`, needed)
		}
	}
	return entry
}

func readTags(v value) map[string][]string {
	isPattern := func(text string) bool {
		return text != "" && tagPattern.MatchString(text) && !strings.Contains(text, "..") && !strings.HasPrefix(text, "refs/tags/")
	}
	fields := v.fields("v1.*: v0.*")
	if len(fields) > maxItems {
		v.problem("%s has %d patterns, and the limit is %d; shorten it", v.name, len(fields), maxItems)
		return nil
	}
	tags := map[string][]string{}
	for _, field := range fields {
		if !isPattern(field.name) {
			field.problem(`%s is not a tag's name, or a pattern with one * such as "v1.*"`, yamlfile.Quote(field.name))
			continue
		}
		targets := field.under("tags.")
		targets.nonEmpty("those tags get no name")
		tags[field.name] = targets.each(func(item value) string {
			if !isPattern(item.Text) || strings.Contains(item.Text, "*") != strings.Contains(field.name, "*") {
				item.want("a tag's name, with one * if and only if its key has one")
			}
			return item.Text
		})
	}
	return tags
}
