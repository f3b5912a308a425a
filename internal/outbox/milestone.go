package outbox

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
)

// writeMilestone sets or clears a milestone, and tells of one that cannot be had.
func (o *Outbox) writeMilestone(ctx context.Context, pr *state.Pull, w state.Write) error {
	var chosen *github.Milestone
	if len(w.Names) > 0 {
		open, err := o.github.OpenMilestones(ctx)
		if err != nil {
			return tellRefusal(pr, w, err)
		}
		titles := make([]string, len(open))
		for i, m := range open {
			titles[i] = strings.Join(strings.Fields(m.Title), " ") // as a command is read
		}
		i := slices.Index(titles, w.Names[0])
		if i < 0 {
			i = slices.IndexFunc(titles, func(title string) bool { return strings.EqualFold(title, w.Names[0]) })
		}
		if i < 0 {
			pr.Comment(w.Key, message.NoSuchMilestone(w.Text, titles))
			return nil
		}
		chosen = &open[i]
	}
	return tellRefusal(pr, w, o.github.SetMilestone(ctx, pr.Number, chosen))
}

// tellRefusal answers a command that GitHub has refused, and returns any other error.
func tellRefusal(pr *state.Pull, w state.Write, err error) error {
	if refused, ok := errors.AsType[*github.RefusedError](err); ok {
		pr.Comment(w.Key, message.WriteRefused(w.Text, refused.Message))
		return nil
	}
	return err
}
