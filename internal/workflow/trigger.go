package workflow

import (
	"errors"
	"slices"

	"github.com/aymanbagabas/go-udiff"

	"github.com/submit-queue/submit-queue/internal/yamlfile"
	"github.com/submit-queue/submit-queue/queue"
)

// Candidates is the filter that selects every candidate's branch.
const Candidates = "submit-queue/**"

// ErrByHand means that a workflow's trigger is written in a way that only a person should change.
var ErrByHand = errors.New(`add "` + Candidates + `" to on.push.branches by hand, and remove any path filter there`)

// Diff gives the change, for "git apply", that makes the workflow run on every candidate such as
// this one. It is empty if the workflow does already.
func (w Workflow) Diff(candidate queue.Branch) (string, error) {
	if w.Problem != nil {
		return "", ErrByHand
	}
	if w.RunsOn(candidate) && !w.FiltersPaths() {
		return "", nil
	}
	want := with(w.root, "on", w.triggersFor(candidate))
	source := rewrite(w.source, w.root, want)
	// Reading it back catches what an edit of lines gets wrong, such as the other uses of an anchor.
	if after := Parse(w.Path, []byte(source)); after.Problem != nil || !equal(after.root, want) || !after.RunsOn(candidate) {
		return "", ErrByHand
	}
	return "diff --git a/" + w.Path + " b/" + w.Path + "\n" + udiff.Unified("a/"+w.Path, "b/"+w.Path, w.source, source), nil
}

// triggersFor gives the workflow's triggers as they should be.
func (w Workflow) triggersFor(candidate queue.Branch) *yamlfile.Node {
	on := field(w.root, "on")
	if on == nil || on.Kind != yamlfile.Map {
		events := texts(on)
		on = &yamlfile.Node{Kind: yamlfile.Map}
		for _, event := range events {
			on = with(on, event, &yamlfile.Node{})
		}
	}
	push := &yamlfile.Node{}
	if old := field(on, "push"); old != nil {
		push.Fields = slices.DeleteFunc(slices.Clone(old.Fields), func(f yamlfile.Field) bool { return f.Key == "paths" || f.Key == "paths-ignore" })
	}
	if len(push.Fields) > 0 {
		push.Kind = yamlfile.Map
	}
	// GitHub allows no "branches" beside "branches-ignore".
	if !w.RunsOn(candidate) && field(push, "branches-ignore") == nil {
		branches := &yamlfile.Node{Kind: yamlfile.List}
		if old := field(push, "branches"); old != nil {
			branches.Items = slices.Clone(old.AsList())
		}
		branches.Items = append(branches.Items, &yamlfile.Node{Kind: yamlfile.Scalar, Text: Candidates})
		push = with(push, "branches", branches)
	}
	return with(on, "push", push)
}

// with returns a copy of a map in which the key has this value.
func with(node *yamlfile.Node, key string, value *yamlfile.Node) *yamlfile.Node {
	fields := slices.Clone(node.Fields)
	if i := slices.IndexFunc(fields, func(f yamlfile.Field) bool { return f.Key == key }); i >= 0 {
		fields[i].Value = value
	} else {
		fields = append(fields, yamlfile.Field{Key: key, Value: value})
	}
	return &yamlfile.Node{Kind: yamlfile.Map, Fields: fields}
}

func equal(a, b *yamlfile.Node) bool {
	return a.Kind == b.Kind && a.Text == b.Text && slices.EqualFunc(a.Items, b.Items, equal) &&
		slices.EqualFunc(a.Fields, b.Fields, func(x, y yamlfile.Field) bool { return x.Key == y.Key && equal(x.Value, y.Value) })
}
