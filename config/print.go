package config

import (
	"slices"

	"go.yaml.in/yaml/v4"
)

// YAML writes the rules as a rules file that means the same.
func (r Rules) YAML() ([]byte, error) {
	var root yaml.Node
	if err := root.Encode(r); err != nil {
		return nil, err
	}
	// Leaving these out means the default, whereas an empty list means none.
	unset := map[string]bool{"checks.queue": r.Checks.Queue == nil, "checks.pull_request": r.Checks.PullRequest == nil}
	style(&root, "", unset)
	return yaml.Dump(&root, yaml.WithCompactSeqIndent(false), yaml.WithLineWidth(-1))
}

// keywords are the settings whose values are our own words, and need no quotes.
var keywords = []string{"admission.by", "merge.method", "merge.landing", "checks.timeout", "checks.start_timeout", "checks.reuse_for"}

// style drops the unset keys beneath the value at a path, and puts people's text in quotes, which
// leave no doubt about such as "1.10" or "*".
func style(n *yaml.Node, path string, unset map[string]bool) {
	switch n.Kind {
	case yaml.MappingNode:
		if path != "" {
			path += "."
		}
		var kept []*yaml.Node
		for pair := range slices.Chunk(n.Content, 2) {
			if key := path + pair[0].Value; !unset[key] {
				style(pair[1], key, unset)
				kept = append(kept, pair...)
			}
		}
		n.Content = kept
	case yaml.SequenceNode:
		for _, item := range n.Content {
			style(item, path, unset)
		}
	default:
		if tag := n.ShortTag(); tag != "!!int" && tag != "!!bool" && !slices.Contains(keywords, path) {
			n.Tag, n.Style = "!!str", yaml.DoubleQuotedStyle
		}
	}
}
