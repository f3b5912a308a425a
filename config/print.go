package config

import (
	"maps"
	"slices"

	"go.yaml.in/yaml/v4"
)

// YAML writes the rules as a rules file that means the same.
func (r Rules) YAML() ([]byte, error) { return printer{}.print(r) }

// YAML writes the rules of a branch. Beside each key that a file sets is the comment that note gives,
// if any. What a private organization sets is left out.
func (f File) YAML(branch string, note func(Origin) string) ([]byte, error) {
	p := printer{comments: map[string]string{}, hidden: map[string]bool{}}
	for _, s := range f.settingsFor(branch) {
		p.comments[s.key], p.hidden[s.key] = note(s.Origin), s.private
	}
	text, err := p.print(f.For(branch))
	if slices.Contains(slices.Collect(maps.Values(p.hidden)), true) {
		text = append([]byte("# The organization's rules are private, so the keys that they set are left out.\n"), text...)
	}
	return text, err
}

// printer holds what is special about some keys, by their paths.
type printer struct {
	comments map[string]string
	hidden   map[string]bool
}

func (p printer) print(r Rules) ([]byte, error) {
	var root yaml.Node
	if err := root.Encode(r); err != nil {
		return nil, err
	}
	// Leaving these out means the default, whereas an empty list means none.
	unset := map[string]bool{"checks.queue": r.Checks.Queue == nil, "checks.pull_request": r.Checks.PullRequest == nil}
	p.style(&root, "", unset)
	return yaml.Dump(&root, yaml.WithCompactSeqIndent(false), yaml.WithLineWidth(-1))
}

// keywords are the settings whose values are our own words, and need no quotes.
var keywords = []string{"admission.by", "merge.method", "merge.landing", "checks.timeout", "checks.start_timeout", "checks.reuse_for"}

// style drops the unset and hidden keys beneath the value at a path, and puts people's text in quotes,
// which leave no doubt about such as "1.10" or "*".
func (p printer) style(n *yaml.Node, path string, unset map[string]bool) {
	switch n.Kind {
	case yaml.MappingNode:
		if path != "" {
			path += "."
		}
		var kept []*yaml.Node
		for pair := range slices.Chunk(n.Content, 2) {
			if key := path + pair[0].Value; !unset[key] && !p.hidden[key] {
				p.style(pair[1], key, unset)
				comment(pair[0], pair[1], p.comments[key])
				kept = append(kept, pair...)
			}
		}
		n.Content = kept
	case yaml.SequenceNode:
		for _, item := range n.Content {
			p.style(item, path, unset)
		}
	default:
		if tag := n.ShortTag(); tag != "!!int" && tag != "!!bool" && !slices.Contains(keywords, path) {
			n.Tag, n.Style = "!!str", yaml.DoubleQuotedStyle
		}
	}
}

// comment puts a comment at the end of a key's line.
func comment(key, value *yaml.Node, text string) {
	if len(value.Content) > 0 && value.Style != yaml.FlowStyle {
		key.LineComment = text
	} else {
		value.LineComment = text
	}
}
