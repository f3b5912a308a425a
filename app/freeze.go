package app

import (
	"context"
	"strings"

	"github.com/submit-queue/submit-queue/internal/view"
)

type freezeCmd struct {
	Reason     []string `arg:"" help:"Why, for those who wait."`
	For        string   `placeholder:"DURATION" help:"How long, such as 90m, 2h or 3d. Default: until it is unfrozen."`
	queueFlags `embed:""`
}

// Run stops landing on a branch.
func (c *freezeCmd) Run(ctx context.Context, out streams) error {
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	q, done, err := api.Freeze(ctx, c.Branch, c.For, strings.Join(c.Reason, " "))
	if err != nil {
		return err
	}
	return c.show(out.Out, q, func(t terminal) { reportFreeze(t, q, done) })
}

type unfreezeCmd struct {
	queueFlags `embed:""`
}

// Run ends a freeze.
func (c *unfreezeCmd) Run(ctx context.Context, out streams) error {
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	q, done, err := api.Unfreeze(ctx, c.Branch)
	if err != nil {
		return err
	}
	return c.show(out.Out, q, func(t terminal) { reportFreeze(t, q, done) })
}

// reportFreeze tells how the branch stands, since a window or a merge blocker may outlast an unfreeze.
func reportFreeze(t terminal, q view.Queue, done bool) {
	switch {
	case !done:
		t.line(`The request is stored, and the queue has yet to act on it. "submit-queue status" shows when it has.`)
	case q.Freeze == nil:
		t.line("%v is not frozen.", q.Branch)
	}
	t.reasons("!", q.Banners)
}
