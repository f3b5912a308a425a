package app

import (
	"context"
	"errors"
	"time"
)

type historyCmd struct {
	queueFlags `embed:""`
	Kind       []string `placeholder:"KIND" help:"Show only these kinds of event, such as merged, ejected, flake or frozen."`
	Limit      int      `short:"n" default:"30" help:"How many events to show."`
}

// Run prints what has happened on a branch, newest first.
func (c *historyCmd) Run(ctx context.Context, out streams) error {
	if c.Limit < 1 {
		return errors.New("--limit must be 1 or more")
	}
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	history, err := api.History(ctx, c.Branch, c.Kind, c.Limit)
	if err != nil {
		return err
	}
	return c.show(out.Out, history, func(t terminal) {
		if len(history.Events) == 0 {
			t.line("Nothing of the kind has happened on %v yet.", history.Branch)
		}
		for _, e := range history.Events {
			about := string(history.Branch)
			if e.PR != 0 {
				about = e.PR.String() + " " + shorten(e.Title)
			}
			t.line("%v\t%v\t%v", e.At.Local().Format(time.DateTime), about, e.Text)
		}
	})
}
