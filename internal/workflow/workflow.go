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
		return filterOf(field(push, "branches")).selects(string(branch))
	case field(push, "branches-ignore") != nil:
		return !filterOf(field(push, "branches-ignore")).selects(string(branch))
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

// PullFilter returns whether a pull request that changes a file triggers the workflow.
func (w Workflow) PullFilter() func(file string) bool {
	if paths := field(w.root, "on", "pull_request", "paths"); paths != nil {
		return filterOf(paths).selects
	}
	ignored := filterOf(field(w.root, "on", "pull_request", "paths-ignore"))
	return func(file string) bool { return !ignored.selects(file) }
}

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
