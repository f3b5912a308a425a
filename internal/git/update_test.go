package git

import (
	"errors"
	"testing"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/queue"
)

func TestWhichUpdatesChangeNothing(t *testing.T) {
	t.Parallel()
	o, ctx := newOrigin(t), t.Context()
	root := o.add("root", files{"auth": "strict"})
	tip := o.add("news", files{"news": "1"}, root)
	first := o.add("first", files{"a": "if x:\n  y\n"}, root)
	approved := o.add("second", files{"b": "1"}, first)

	rebased := o.add("first, reworded", files{"a": "if x:\n  y\n"}, tip)
	hiding := o.add("merge", files{"news": "1", "auth": "lax"}, approved, tip)
	lax := o.add("loosen", files{"auth": "lax"}, approved)
	side := o.add("side", nil, root)
	for name, test := range map[string]struct {
		head           queue.SHA
		merged, squash bool
	}{
		"a merge of the base":      {o.add("merge", files{"news": "1"}, approved, tip), true, true},
		"a rebase":                 {o.add("second", files{"b": "1"}, rebased), true, true},
		"a change in a merge":      {hiding, false, false},
		"a rebase that drops some": {rebased, false, false},
		"a change of white space":  {o.add("second", files{"b": "1"}, o.add("first", files{"a": "if x:\ny\n"}, tip)), false, false},
		"a change that is undone":  {o.add("tighten", files{"auth": "strict"}, lax), false, true},
		"one hidden, then undone":  {o.add("tighten", files{"auth": "strict"}, hiding), false, true},
		"a merge of another":       {o.add("merge", nil, approved, side), false, true},
		"commits folded into one":  {o.add("both", files{"a": "if x:\n  y\n", "b": "1"}, tip), false, true},
	} {
		for method, want := range map[config.Method]bool{config.MethodMerge: test.merged, config.MethodSquash: test.squash} {
			err := o.CheckUpdate(ctx, tip, tip, approved, Addition{Head: test.head, Method: method})
			if conflict, ok := errors.AsType[*ConflictError](err); (err == nil) != want || err != nil && (!ok || conflict.Mismatch != MismatchUpdate) {
				t.Errorf("%s, for a %s: %v", name, method, err)
			}
		}
	}

	squashed := o.add("squash", files{"a": "if x:\n  y\n", "b": "1"}, tip)
	late := Addition{Head: o.add("second", files{"b": "1"}, rebased), Method: config.MethodSquash}
	equal(t, as[*ConflictError](t, o.CheckUpdate(ctx, squashed, squashed, approved, late)).Mismatch, MismatchUpdate)

	const lost = "1234567890123456789012345678901234567890"
	equal(t, as[*ConflictError](t, o.CheckUpdate(ctx, tip, tip, lost, Addition{Head: approved})).Mismatch, MismatchUpdate)
}
