package workflow

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/yamlfile"
	"github.com/submit-queue/submit-queue/queue"
)

// field follows keys down from a node, and gives nil if one is absent.
func field(node *yamlfile.Node, keys ...string) *yamlfile.Node {
	for _, key := range keys {
		if node == nil {
			return nil
		}
		i := slices.IndexFunc(node.Fields, func(f yamlfile.Field) bool { return f.Key == key })
		if i < 0 {
			return nil
		}
		node = node.Fields[i].Value
	}
	return node
}

// texts gives a single value or the values of a list.
func texts(node *yamlfile.Node) []string {
	if node == nil {
		return nil
	}
	var all []string
	for _, item := range node.AsList() {
		if item.Kind == yamlfile.Scalar {
			all = append(all, item.Text)
		}
	}
	return all
}

func text(node *yamlfile.Node) string { return strings.Join(texts(node), " ") }

// RunsOn reports whether a push to the branch triggers the workflow, paths aside.
func (w Workflow) RunsOn(branch queue.Branch) bool {
	push := field(w.root, "on", "push")
	switch {
	case push == nil:
		return slices.Contains(texts(field(w.root, "on")), "push")
	case field(push, "branches") != nil:
		return selects(texts(field(push, "branches")), branch)
	case field(push, "branches-ignore") != nil:
		return !selects(texts(field(push, "branches-ignore")), branch)
	}
	return field(push, "tags") == nil && field(push, "tags-ignore") == nil
}

// topic stands for anyone's branch.
const topic queue.Branch = "topic"

// RunsOnPulls reports whether the workflow runs for a pull request, or for a push to any branch.
func (w Workflow) RunsOnPulls() bool {
	return w.RunsOn(topic) || w.has("pull_request") || w.has("pull_request_target")
}

func (w Workflow) has(event string) bool {
	return field(w.root, "on", event) != nil || slices.Contains(texts(field(w.root, "on")), event)
}

// FiltersPulls reports whether a pull request triggers the workflow only if it changes certain files.
func (w Workflow) FiltersPulls() bool {
	return w.filters("pull_request") || !w.has("pull_request") && w.FiltersPaths()
}

// FiltersPaths reports the same of a push.
func (w Workflow) FiltersPaths() bool { return w.filters("push") }

func (w Workflow) filters(event string) bool {
	return field(w.root, "on", event, "paths") != nil || field(w.root, "on", event, "paths-ignore") != nil
}

var perRun = regexp.MustCompile(`github\.(ref|ref_name|sha|run_id|run_number|workflow_ref)\b`)

// SharesGroup reports whether all candidates fall in one concurrency group, where GitHub cancels
// all runs but one or two.
func (w Workflow) SharesGroup() bool {
	group := cmp.Or(text(field(w.root, "concurrency", "group")), text(field(w.root, "concurrency")))
	return group != "" && !perRun.MatchString(group)
}

// selects applies a list of filters, in which the last that matches decides and "!" negates.
func selects(patterns []string, branch queue.Branch) bool {
	selected := false
	for _, pattern := range patterns {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if matchesFilter(pattern, branch) {
			selected = !negated
		}
	}
	return selected
}

var filterToken = regexp.MustCompile(`\*\*/|\*\*|\[[^\]]+\]|\\.|.`)

// matchesFilter follows Actions' own patterns, in which ? and + repeat as in a regular expression.
func matchesFilter(pattern string, branch queue.Branch) bool {
	translated := filterToken.ReplaceAllStringFunc(pattern, func(token string) string {
		switch {
		case token == "**/":
			return "(.*/)?"
		case token == "**":
			return ".*"
		case token == "*":
			return "[^/]*"
		case token == "?", token == "+", len(token) > 1 && token[0] == '[':
			return token
		}
		return regexp.QuoteMeta(strings.TrimPrefix(token, `\`))
	})
	matched, _ := regexp.MatchString("^"+translated+"$", string(branch)) // a broken pattern matches nothing
	return matched
}
