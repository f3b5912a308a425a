package outbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

const (
	// maxWriteFailures is the number of attempts after which a write is given up.
	maxWriteFailures = 100
	// maxCommentBytes leaves room for the marker under GitHub's limit.
	maxCommentBytes = 60_000
)

// Owes reports whether a pull request's record has a write that can be made now.
func (o *Outbox) Owes(pr *state.Pull) bool {
	return len(pr.Outbox) > 0 && !pr.Outbox.LabelInDoubt() && !o.dryRun
}

// Drain makes the writes in a pull request's record, in order. It reports whether one may have changed
// its base, its state or its milestone, which must then be read in case the delivery is lost.
func (o *Outbox) Drain(ctx context.Context, pr *state.Pull, checks *Checks) (changed bool, err error) {
	for o.Owes(pr) && !o.Waits(worthOfWrites(pr)) {
		w := pr.Outbox[0]
		if w.Kind == state.WriteStatus {
			w.Text = message.StatusReply(queue.Login(w.Text), checks.status(pr), checks.page(pr))
		}
		err := o.spend(ctx, worthOfWrites(pr), func(ctx context.Context) error { return o.write(ctx, pr, w) })
		changed = changed || (w.Kind == state.WriteRetarget || w.Kind == state.WriteClose || w.Kind == state.WriteMilestone) && !github.Deferred(err)
		if errors.Is(err, github.ErrNotFound) && pr.State != queue.PullOpen {
			err = nil // it has been deleted
		}
		switch err = o.optional(fmt.Sprintf("%s on pull request %d", w.Kind, pr.Number), err); {
		case err == nil:
		case github.Deferred(err):
			return changed, err
		case w.Failures < maxWriteFailures:
			pr.Outbox[0].Failures++
			return changed, fmt.Errorf("%s: %w", w.Kind, err)
		default:
			o.log.Error("giving up on a write", "kind", w.Kind, "pr", int(pr.Number), "error", err)
		}
		pr.Outbox = pr.Outbox[1:]
	}
	return changed, nil
}

func (o *Outbox) write(ctx context.Context, pr *state.Pull, w state.Write) error {
	switch n := pr.Number; w.Kind {
	case state.WriteLabel, state.WriteUnlabel:
		return o.writeLabel(ctx, pr, w)
	case state.WriteComment, state.WriteStatus:
		return o.post(ctx, pr, w)
	case state.WriteReaction:
		switch {
		case w.Comment == 0:
			return o.github.ReactToPull(ctx, n)
		case w.OnLine:
			return o.github.ReactOnLine(ctx, w.Comment)
		default:
			return o.github.React(ctx, w.Comment)
		}
	case state.WriteMilestone:
		return o.writeMilestone(ctx, pr, w)
	case state.WriteRerun:
		return o.rerun(ctx, pr, w)
	case state.WriteRetarget:
		return o.retarget(ctx, pr, queue.Branch(w.Text))
	case state.WriteAutoMergeOff:
		_, err := o.github.DisableAutoMerge(ctx, n)
		return err
	case state.WriteClose:
		return o.github.Close(ctx, n)
	case state.WriteDeleteBranch:
		return o.deleteHeadBranch(ctx, pr)
	default:
		return o.writePeople(ctx, pr, w)
	}
}

// writeLabel stores the attempt first, since repeating one that went through would undo what a person
// has done since.
func (o *Outbox) writeLabel(ctx context.Context, pr *state.Pull, w state.Write) error {
	pr.TryLabel()
	if err := o.savePull(ctx, pr); err != nil {
		return err
	}
	if w.Kind == state.WriteLabel {
		return o.github.AddLabels(ctx, pr.Number, w.Text)
	}
	return o.github.RemoveLabel(ctx, pr.Number, w.Text)
}

// post makes a comment. GitHub has no idempotency key, so the attempt is stored first, and a second
// one looks for a hidden marker before it posts.
func (o *Outbox) post(ctx context.Context, pr *state.Pull, w state.Write) error {
	marker := "<!-- submit-queue " + w.Key + " -->"
	if w.Tried {
		comments, err := o.github.Comments(ctx, pr.Number)
		if err != nil || slices.ContainsFunc(comments, func(c github.Comment) bool {
			return c.Ours && strings.HasSuffix(strings.TrimSpace(c.Body), marker)
		}) {
			return err
		}
	}
	pr.Outbox[0].Tried = true
	if err := o.savePull(ctx, pr); err != nil {
		return err
	}
	text := strings.ToValidUTF8(w.Text[:min(len(w.Text), maxCommentBytes)], "")
	_, err := o.github.Comment(ctx, pr.Number, strings.TrimSpace(text)+"\n\n"+marker)
	pr.Outbox[0].Tried = !github.Deferred(err)
	return err
}

// rerun starts a head's failed jobs again. Whoever asked gets a reaction only if one did start.
func (o *Outbox) rerun(ctx context.Context, pr *state.Pull, w state.Write) error {
	pr.Outbox[0].Tried = true
	if err := o.savePull(ctx, pr); err != nil {
		return err
	}
	started, err := o.github.RerunFailed(ctx, queue.SHA(w.Text))
	pr.Outbox[0].Tried = w.Tried || started > 0 || !github.Deferred(err)
	refused, isRefused := errors.AsType[*github.RefusedError](err)
	switch {
	case w.Key == "" || err != nil && !isRefused:
	case isRefused:
		pr.Comment(w.Key, message.WriteRefused("/retest", refused.Message))
	case started == 0 && !w.Tried: // an earlier attempt may have started them
		pr.Comment(w.Key, message.NothingToRerun(queue.Login(w.Names[0])))
	case w.Comment != 0:
		pr.Owe(state.Write{Kind: state.WriteReaction, Comment: w.Comment, OnLine: w.OnLine})
	}
	return err
}

func (o *Outbox) retarget(ctx context.Context, pr *state.Pull, base queue.Branch) error {
	var err error
	// Someone may have chosen another base in the meantime.
	if pr.Base == pr.Stack.Base && pr.Live() {
		err = o.github.Retarget(ctx, pr.Number, base)
	} else if pr.Base != base {
		pr.Stack = state.Stack{}
	}
	if _, refused := errors.AsType[*github.RefusedError](err); refused {
		pr.Stack = state.Stack{}
	}
	return err
}

// deleteHeadBranch spares a branch that has been pushed to since it landed, or that is protected by a
// rule that the App could bypass.
func (o *Outbox) deleteHeadBranch(ctx context.Context, pr *state.Pull) error {
	tip, err := o.mirror.Tip(ctx, pr.HeadBranch)
	if errors.Is(err, git.ErrNoBranch) {
		return nil
	}
	if err != nil || tip != pr.Head {
		return err
	}
	if longLived, err := o.github.LongLived(ctx, pr.HeadBranch); err != nil || longLived {
		return err
	}
	return o.mirror.Delete(ctx, pr.HeadBranch)
}

// writePeople changes assignees or review requests, and tells of those that GitHub turns down.
func (o *Outbox) writePeople(ctx context.Context, pr *state.Pull, w state.Write) (err error) {
	people := make([]queue.Login, len(w.Names))
	for i, name := range w.Names {
		people[i] = queue.Login(name)
	}
	var passedOver []queue.Login
	switch w.Kind {
	case state.WriteAssign:
		passedOver, err = o.github.Assign(ctx, pr.Number, people...)
	case state.WriteUnassign:
		err = o.github.Unassign(ctx, pr.Number, people...)
	case state.WriteCC:
		err = o.github.RequestReview(ctx, pr.Number, people...)
	case state.WriteUnCC:
		err = o.github.UnrequestReview(ctx, pr.Number, people...)
	}
	if len(passedOver) > 0 {
		pr.Comment(w.Key, message.NotAssigned(passedOver))
	}
	return tellRefusal(pr, w, err)
}
