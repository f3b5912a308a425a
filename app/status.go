package app

import (
	"context"
	"fmt"
	"strings"

	"github.com/submit-queue/submit-queue/internal/view"
	"github.com/submit-queue/submit-queue/queue"
)

// listedByDefault is how many pull requests of each list fit a screen.
const listedByDefault = 20

type statusCmd struct {
	queueFlags `embed:""`
	All        bool `short:"a" help:"List every pull request, not only the first 20 of each list."`
}

// Run prints a queue.
func (c *statusCmd) Run(ctx context.Context, out streams) error {
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	q, err := api.Queue(ctx, c.Branch)
	if err != nil {
		return err
	}
	return c.show(out.Out, q, func(t terminal) {
		depth := fmt.Sprint(q.Depth, " queued")
		if caveat := q.Caveat(); caveat != "" {
			depth += ", " + caveat
		}
		t.line("%v %v is %v: %v, %v merged in 24 hours.", q.Repository.FullName(), q.Branch, q.Health, depth, q.Merged)
		t.reasons("!", q.Banners)
		if len(q.Candidates) > 0 {
			t.line("\nIn flight")
		}
		for _, run := range q.Candidates {
			t.line("  %v\t%v\t%v", describeRun(run, q.Branch), run.Standing, describeChecks(run.Checks))
		}
		c.list(t, "Queue", q.Entries, func(e view.Entry) string { return string(e.Stage) + ", " + e.Due })
		c.list(t, "Not ready", q.Waiting, func(e view.Entry) string { return e.Headline })
	})
}

func (c *statusCmd) list(t terminal, heading string, entries []view.Entry, standing func(view.Entry) string) {
	for i, e := range entries {
		if i == 0 {
			t.line("\n%v", heading)
		}
		if i == listedByDefault && !c.All {
			t.line("  and %v more, which --all lists", len(entries)-i)
			return
		}
		t.line("  %v\t%v\t%v\t%v", e.Number, shorten(e.Title), e.Author, standing(e))
	}
}

func describeRun(run view.Run, branch queue.Branch) string {
	parent := string(branch)
	if run.Parent != 0 {
		parent = fmt.Sprint("candidate ", run.Parent)
	}
	if run.Outdated && run.Parent == 0 {
		parent = "an earlier " + parent
	}
	words := []string{fmt.Sprintf("candidate %d on %s:", run.ID, parent)}
	if run.Purpose != queue.PurposeBatch {
		words = append(words, string(run.Purpose))
	}
	for _, m := range run.Batch {
		words = append(words, m.Number.String())
	}
	return strings.Join(words, " ")
}

func describeChecks(checks []view.Check) string {
	words := make([]string, len(checks))
	for i, c := range checks {
		words[i] = c.Name + ": " + c.Result()
	}
	return strings.Join(words, ", ")
}
