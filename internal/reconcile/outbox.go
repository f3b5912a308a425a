package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

const (
	// flushTime is the least time for which a pass writes before it looks for a green candidate again.
	flushTime = 500 * time.Millisecond
	// maxWriteFailures is the number of attempts after which a write is given up.
	maxWriteFailures = 100
	// maxCommentBytes leaves room for the marker under GitHub's limit.
	maxCommentBytes = 60_000
)

// comment adds a comment to the outbox. The key keeps it from being posted twice.
func comment(pr *pull, key, text string) {
	pr.Outbox = append(pr.Outbox, state.Write{Kind: state.WriteComment, Key: key, Text: text})
}

// flush makes the writes that GitHub is owed, and brings our checks up to date.
func (p *pass) flush(ctx context.Context) error {
	var owed []*pull
	for _, pr := range p.allPulls() {
		if _, report := p.owedReport(pr); report || len(pr.Outbox) > 0 && !p.Settings.DryRun {
			owed = append(owed, pr)
		} else {
			p.settle(pr)
		}
	}
	if len(owed) == 0 {
		return nil
	}
	if err := p.commitTo(ctx); err != nil {
		return err
	}
	// Writes get as long as the rest of the pass took, or a busy queue would never get round to them.
	deadline := time.Now().Add(max(flushTime, time.Since(p.began)))
	p.each(owed, func(pr *pull) error {
		if time.Now().After(deadline) {
			p.wakeAt(deadline)
			return nil
		}
		// Neither waits on the other, or a check that GitHub refuses would keep every comment back.
		err := errors.Join(p.report(ctx, pr), p.drain(ctx, pr))
		p.settle(pr)
		return err
	})
	return nil
}

func (p *pass) drain(ctx context.Context, pr *pull) error {
	for len(pr.Outbox) > 0 && !pr.labelInDoubt() && !p.Settings.DryRun {
		if err := p.lease.Held(); err != nil {
			return err
		}
		w := pr.Outbox[0]
		err := p.write(ctx, pr, w)
		_, limited := errors.AsType[*github.RateLimitError](err)
		if errors.Is(err, github.ErrNotFound) && pr.State != queue.PullOpen {
			err = nil // it has been deleted
		}
		switch err = p.forgo(err, fmt.Sprintf("%s on pull request %d", w.Kind, pr.Number)); {
		case err == nil:
		case limited:
			return err
		case w.Failures < maxWriteFailures:
			pr.Outbox[0].Failures++
			return fmt.Errorf("%s: %w", w.Kind, err)
		default:
			p.log.Error("giving up on a write", "kind", w.Kind, "pr", int(pr.Number), "error", err)
		}
		pr.Outbox = pr.Outbox[1:]
	}
	return nil
}

func (p *pass) write(ctx context.Context, pr *pull, w state.Write) error {
	switch n := pr.Number; w.Kind {
	case state.WriteLabel, state.WriteUnlabel:
		return p.writeLabel(ctx, pr, w)
	case state.WriteComment:
		return p.post(ctx, pr, w, w.Text)
	case state.WriteStatus:
		return p.post(ctx, pr, w, message.StatusReply(queue.Login(w.Text), p.status(pr), p.pageOf(pr)))
	case state.WriteReaction:
		if w.Comment == 0 {
			return p.repo.ReactToPull(ctx, n)
		}
		if w.OnLine {
			return p.repo.ReactOnLine(ctx, w.Comment)
		}
		return p.repo.React(ctx, w.Comment)
	case state.WriteRerun:
		_, err := p.repo.RerunFailed(ctx, queue.SHA(w.Text))
		return err
	case state.WriteRetarget:
		return p.retarget(ctx, pr, queue.Branch(w.Text))
	case state.WriteClose:
		return p.reread(pr, p.repo.Close(ctx, n))
	case state.WriteDeleteBranch:
		return p.deleteHeadBranch(ctx, pr)
	default:
		return p.writePeople(ctx, pr, w)
	}
}

// reread has the next pass read what a call may have changed, in case its delivery is lost.
func (p *pass) reread(pr *pull, err error) error {
	if pr.Stale.Pull = true; err == nil {
		p.wakeAt(time.Now())
	}
	return err
}

// post makes the comment at the head of the outbox. GitHub has no idempotency key, so the attempt
// is stored first, and a second one looks for a hidden marker before it posts.
func (p *pass) post(ctx context.Context, pr *pull, w state.Write, text string) error {
	marker := "<!-- submit-queue " + w.Key + " -->"
	if w.Tried {
		comments, err := p.repo.Comments(ctx, pr.Number)
		if err != nil || slices.ContainsFunc(comments, func(c github.Comment) bool {
			return c.Ours && strings.HasSuffix(strings.TrimSpace(c.Body), marker)
		}) {
			return err
		}
	}
	pr.Outbox[0].Tried = true
	if err := p.savePull(ctx, pr); err != nil {
		return err
	}
	text = strings.ToValidUTF8(text[:min(len(text), maxCommentBytes)], "")
	_, err := p.repo.Comment(ctx, pr.Number, strings.TrimSpace(text)+"\n\n"+marker)
	return err
}

func (p *pass) savePull(ctx context.Context, pr *pull) error {
	return p.lease.Save(ctx, store.Change{Pulls: []*state.Pull{pr.Pull}})
}

func (p *pass) retarget(ctx context.Context, pr *pull, base queue.Branch) error {
	var err error
	// Someone may have chosen another base in the meantime.
	if pr.Base == pr.Stack.Base && pr.Live() {
		err = p.repo.Retarget(ctx, pr.Number, base)
	} else if pr.Base != base {
		pr.Stack = state.Stack{}
	}
	if _, refused := errors.AsType[*github.RefusedError](err); refused {
		pr.Stack = state.Stack{}
	}
	return p.reread(pr, err)
}

// deleteHeadBranch spares a branch that has been pushed to since it landed, or that is protected
// by a rule that the App could bypass.
func (p *pass) deleteHeadBranch(ctx context.Context, pr *pull) error {
	tip, err := p.mirror.Tip(ctx, pr.HeadBranch)
	if errors.Is(err, git.ErrNoBranch) {
		return nil
	}
	if err != nil || tip != pr.Head {
		return err
	}
	if longLived, err := p.repo.LongLived(ctx, pr.HeadBranch); err != nil || longLived {
		return err
	}
	return p.mirror.Delete(ctx, pr.HeadBranch)
}

// writePeople changes assignees or review requests, and tells of those that GitHub turns down.
func (p *pass) writePeople(ctx context.Context, pr *pull, w state.Write) (err error) {
	people := make([]queue.Login, len(w.Names))
	for i, name := range w.Names {
		people[i] = queue.Login(name)
	}
	var passedOver []queue.Login
	switch w.Kind {
	case state.WriteAssign:
		passedOver, err = p.repo.Assign(ctx, pr.Number, people...)
	case state.WriteUnassign:
		err = p.repo.Unassign(ctx, pr.Number, people...)
	case state.WriteCC:
		err = p.repo.RequestReview(ctx, pr.Number, people...)
	case state.WriteUnCC:
		err = p.repo.UnrequestReview(ctx, pr.Number, people...)
	}
	if refused, ok := errors.AsType[*github.RefusedError](err); ok {
		comment(pr, w.Key, message.WriteRefused(w.Text, refused.Message))
		return nil
	}
	if len(passedOver) > 0 {
		comment(pr, w.Key, message.NotAssigned(passedOver))
	}
	return err
}
