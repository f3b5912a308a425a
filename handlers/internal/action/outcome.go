package action

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

const (
	// patience is how long an answer waits for its command to take effect.
	patience  = 5 * time.Second
	pollEvery = 25 * time.Millisecond
	// clockSkew allows for one server storing a command and another obeying it.
	clockSkew = 5 * time.Second
	// mostMoments is how many later freezes are searched for the one that was asked for.
	mostMoments = 100
)

// Result is what became of an action.
type Result string

// The results. A pending action is stored, and turns into one of the others.
const (
	Pending Result = "pending"
	Done    Result = "done"
	TooLate Result = "too_late"
	Refused Result = "refused"
)

// Heading is the result in words.
func (r Result) Heading() string {
	return map[Result]string{Pending: "Pending", Done: "Done", TooLate: "Too late", Refused: "Refused"}[r]
}

// Outcome tells a person what became of their action. Its text's only markup is `code`.
type Outcome struct {
	Result Result
	Text   string
}

// Ticket names a stored action, such as "freeze.ABC". A page's address carries it, so that each
// tab tells of its own action, and tells anew at each reading.
type Ticket string

func (t Ticket) verb() verb {
	name, _, _ := strings.Cut(string(t), ".")
	return verb(name)
}

// Desk stores one person's actions on a branch or a pull request, and says what became of them.
type Desk struct {
	Store      *store.Store
	Repository queue.Repository
	Login      queue.Login
	// Branch is the subject when PR is zero.
	Branch queue.Branch
	PR     queue.Number
}

// delivery makes a ticket mean nothing to another person or on another page.
func (d Desk) delivery(t Ticket) store.DeliveryID {
	subject := string(d.Branch)
	if d.PR != 0 {
		subject = d.PR.String()
	}
	return store.DeliveryID(fmt.Sprintf("api-%q %s %d %s", t, d.Login, d.Repository.ID, subject))
}

// Take stores a checked action as a comment would be stored, and waits a little for the queue to
// obey it. If it has not by then, it still will.
func (d Desk) Take(ctx context.Context, a Action) (Ticket, error) {
	event := state.Event{
		Kind: state.EventCommented, Repository: d.Repository, Actor: d.Login, PR: d.PR, Body: a.command.Line, Shown: a.shown,
		At: time.Now().UTC().Truncate(time.Second), // as coarse as the comments that it is ordered among
	}
	if d.PR == 0 {
		event.Base = d.Branch
	}
	payload, err := json.Marshal(event)
	if err != nil {
		return "", err
	}
	ticket := Ticket(string(a.verb) + "." + rand.Text())
	id, err := d.Store.Receive(ctx, store.Delivery{ID: d.delivery(ticket), Lane: store.LaneQueue, Repo: d.Repository.ID, Payload: payload})
	if err != nil {
		return "", fmt.Errorf("store /%s: %w", a.verb, err)
	}
	d.await(ctx, id)
	return ticket, nil
}

// await gives the queue a moment to take in an event. That is stored, so a failure to read it only ends the wait.
func (d Desk) await(ctx context.Context, id state.EventID) {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		time.Sleep(pollEvery)
		if done, err := d.Store.Consumed(ctx, id); done || err != nil {
			return
		}
	}
}

// Outcome says what has become of a ticket by now. It is zero for one that this desk did not give.
func (d Desk) Outcome(ctx context.Context, t Ticket) (Outcome, error) {
	delivered, err := d.Store.Delivered(ctx, d.delivery(t))
	if err != nil || delivered == nil {
		return Outcome{}, err
	}
	q := asked{verb: t.verb(), by: d.Login, at: delivered.Received}
	if !delivered.Consumed {
		return Outcome{Pending, message.ActionPending(q.verb.line(), q.verb == verbFreeze || q.verb == verbDequeue)}, nil
	}
	if d.PR == 0 {
		return d.queueOutcome(ctx, q)
	}
	pulls, err := d.Store.Pulls(ctx, d.Repository.ID, d.PR)
	if err != nil || pulls[d.PR] == nil {
		return Outcome{}, err
	}
	moments, err := d.Store.PullMoments(ctx, d.Repository.ID, d.PR)
	return q.onPull(pulls[d.PR], moments), err
}

func (d Desk) queueOutcome(ctx context.Context, a asked) (Outcome, error) {
	outline, err := d.Store.Outline(ctx, d.Repository.ID)
	i := slices.IndexFunc(outline.Queues, func(q *state.Queue) bool { return q.Branch == d.Branch })
	if i < 0 {
		return a.refused(message.RefusedNoQueue), err
	}
	since := store.Series{Repo: d.Repository.ID, Branch: d.Branch, Kind: state.MomentFrozen, Since: a.at.Add(-clockSkew)}
	if a.verb == verbUnfreeze {
		since.Kind = state.MomentUnfrozen
	}
	moments, err := d.Store.Latest(ctx, since, mostMoments)
	obeyed := slices.ContainsFunc(moments, func(m state.Moment) bool { return m.Actor.Is(a.by) })
	return a.onQueue(outline.Queues[i], obeyed), err
}

// asked is an action as it was stored. Its outcome is read off the records, which may have moved on since.
type asked struct {
	verb verb
	by   queue.Login
	at   time.Time
}

func (a asked) refused(why string) Outcome {
	return Outcome{Refused, message.Code(a.verb.line()) + " " + why}
}

// onQueue is told whether history has the freeze, or its end, under the asker's name.
func (a asked) onQueue(q *state.Queue, obeyed bool) Outcome {
	switch f := q.Freeze; {
	case a.verb == verbUnfreeze && (obeyed || f == nil):
		return Outcome{Done, message.YouUnfroze(q.Branch, q.Frozen != nil)}
	case a.verb == verbFreeze && f != nil && f.By.Is(a.by):
		if late := q.OvertookFreeze(state.Event{Received: a.at}, f.Until); len(late) > 0 {
			return Outcome{TooLate, message.FreezeTooLate(late)}
		}
		return Outcome{Done, message.YouFroze(q.Branch, true)}
	case obeyed:
		return Outcome{Done, message.YouFroze(q.Branch, false)}
	case f == nil:
		return Outcome{TooLate, message.YourFreezeLapsed(q.Branch)}
	default:
		return a.refused(message.RefusedOtherFreeze(q.Branch, f))
	}
}

func (a asked) onPull(p *state.Pull, moments []state.Moment) Outcome {
	heard := slices.IndexFunc(moments, func(m state.Moment) bool {
		return m.Kind == state.MomentCommand && m.Actor.Is(a.by) && m.Subject == a.verb.line() && m.At.After(a.at.Add(-clockSkew))
	})
	rejoined := heard >= 0 && slices.ContainsFunc(moments[heard:], func(m state.Moment) bool { return m.Kind == state.MomentQueued })
	switch {
	case a.verb == verbDequeue && p.Receipt != nil && !rejoined:
		return Outcome{TooLate, message.Code(a.verb.line()) + " " + message.RefusedTooLate}
	case heard < 0:
		return a.refused(cmp.Or(onPull(a.verb, p).futile, message.RefusedChanged))
	case a.verb == verbDequeue:
		return Outcome{Done, message.YouDequeued(p.Number)}
	default:
		return Outcome{Done, message.YouRetried(p.Number)}
	}
}
