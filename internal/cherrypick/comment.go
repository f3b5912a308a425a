package cherrypick

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// comment makes the source's one comment say text. If someone has deleted it, it is posted anew.
func (p *pass) comment(ctx context.Context, picks *state.Picks, text string) error {
	c, source := &picks.Comment, picks.Source.Number
	if c.ID == 0 && c.Tried {
		comments, err := p.repo.Comments(ctx, source)
		if err != nil {
			return err
		}
		for _, found := range comments {
			if found.Ours && strings.HasPrefix(found.Body, message.PicksMarker) {
				c.ID = found.ID
			}
		}
	}
	// Until GitHub answers, the comment may hold either text.
	c.Text, c.Tried = "", true
	if err := p.save(ctx, picks); err != nil {
		return err
	}
	var err error
	if c.ID == 0 {
		c.ID, err = p.outbox.Comment(ctx, source, text)
	} else if err = p.outbox.EditComment(ctx, c.ID, text); errors.Is(err, github.ErrNotFound) {
		c.ID = 0
	}
	if err == nil {
		c.Text = text
	}
	return err
}

// doubted gives the picks to check against the comment before they are made, or before the comment
// is rewritten. They were asked for before this pass, so the record may come from a backup that is
// older than their end.
func (p *pass) doubted(picks *state.Picks) []*state.Pick {
	due := slices.ContainsFunc(picks.Targets, func(pick *state.Pick) bool { return pick.State == state.PickAsked })
	if picks.Comment.Text == "" || !due && picks.Comment.Text == message.PicksComment(picks) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(picks.Targets), func(pick *state.Pick) bool {
		unmade := pick.State == state.PickWaiting || pick.State == state.PickAsked
		return !unmade || slices.ContainsFunc(p.heard, pick.Asked.Equal)
	})
}

// catchUp takes over what the comment says of these picks, where it has moved on from the record.
func (p *pass) catchUp(ctx context.Context, picks *state.Picks, doubted []*state.Pick) error {
	comments, err := p.repo.Comments(ctx, picks.Source.Number)
	i := slices.IndexFunc(comments, func(c github.Comment) bool { return c.ID == picks.Comment.ID })
	if err != nil || i < 0 {
		return err
	}
	for _, pick := range doubted {
		shown := message.PickOutcomeIn(comments[i].Body, pick)
		if shown.State == "" || shown == message.PickOutcomeIn(picks.Comment.Text, pick) {
			continue
		}
		if shown.PR == 0 {
			pick.State = state.PickCancelled
			continue
		}
		pr, err := p.repo.Pull(ctx, shown.PR)
		if err != nil {
			return err
		}
		pick.HeadBranch = pr.HeadBranch
		p.adopt(pick, pr)
		if shown.State == state.PickCancelled && pr.State == queue.PullClosed {
			pick.State = state.PickCancelled
		}
	}
	return nil
}
