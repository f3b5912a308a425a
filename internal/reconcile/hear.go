package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/command"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

const (
	maxHeard = 200
	// answerPause is how long one person waits between two answers to the same question.
	answerPause = time.Minute
	// GitHub allows 500 comments an hour in all, and people without write access must not be able
	// to spend them. These are for an hour and a repository.
	maxRepliesToOne = 20
	maxRepliesToAll = 120
)

// hear acts on what people have said on a pull request, in order. It stops at an event that has
// to wait for another delivery.
func (p *pass) hear(ctx context.Context, pr *pull) error {
	for len(pr.unheard) > 0 {
		e := pr.unheard[0]
		if q := p.queueOf(pr); q != nil {
			if err := p.hearApproval(ctx, q, pr, e); err != nil {
				return err
			}
			if err := p.hearLabel(ctx, q, pr, e); err != nil {
				return err
			}
		}
		if err := p.hearPickLabel(ctx, pr, e); err != nil {
			return err
		}
		if done, err := p.hearCommands(ctx, pr, e); err != nil || !done {
			return err
		}
		p.consume(e)
		pr.unheard = pr.unheard[1:]
	}
	return p.settlePickLabels(ctx, pr)
}

// queueOf returns the queue that a pull request can still join, or nil.
func (p *pass) queueOf(pr *pull) *branch {
	if !pr.Live() {
		return nil
	}
	return p.queues[pr.Queue]
}

func (p *pass) rulesOf(pr *pull) config.Rules {
	if q := p.queues[pr.Queue]; q != nil {
		return q.rules
	}
	return p.rules.For(string(pr.Base))
}

// An order is a comment, a review or a description whose commands are being carried out.
type order struct {
	event
	pr  *pull
	who command.Actor
	// saw says that its writer saw the present head and base.
	saw bool
	// muted says that its writer has had their share of our writes to GitHub.
	muted   bool
	answers []string
}

// hearCommands reads all that it needs before it changes anything, so that a comment takes
// effect whole or not at all.
func (p *pass) hearCommands(ctx context.Context, pr *pull, e event) (done bool, err error) {
	rules := p.rulesOf(pr)
	written := slices.DeleteFunc(slices.Clone(e.commands), func(c command.Command) bool { return c.Disabled(rules) })
	implied := impliedByReview(e, rules)
	key := sourceKey(e)
	if slices.Contains(pr.Heard, key) || slices.Contains(pr.Heard, postKey(e.Event)) {
		return true, nil
	}
	if len(written)+len(implied) == 0 || e.Bot && !rules.Commands.TrustsBot(string(e.Actor)) {
		if e.Review != 0 {
			firstHearing(pr, key) // or a later edit would pass for a stop that was missed
		}
		return true, nil
	}
	o := &order{event: e, pr: pr}
	if o.who, err = p.actor(ctx, pr, e.Actor); err != nil {
		return false, err
	}
	if o.who.Role >= queue.RoleWrite && p.queueOf(pr) != nil && slices.ContainsFunc(slices.Concat(implied, written), bindsHead) {
		witness, err := p.witness(ctx, pr, e)
		if err != nil || witness == queue.WitnessDoubt && !p.due(e.stored.Received.Add(p.deliveryGrace())) {
			return false, err
		}
		o.saw = witness == queue.WitnessYes
	}
	if pr.Live() && slices.ContainsFunc(written, func(c command.Command) bool { return c.Name == command.NameHold }) {
		if err := p.noteLaterHold(ctx, pr, e.At); err != nil {
			return false, err
		}
	}
	firstHearing(pr, key)
	o.muted = o.who.Role < queue.RoleWrite && len(written) > 0 && !p.mayAnswerOutsider(e.Actor)

	for _, c := range implied {
		if mayLabel(&branch{rules: rules}, c, o.who) == "" {
			p.obey(o, c) // the reviewer asked for nothing, so a refusal is not worth a reply
		}
	}
	accepted := false
	for _, c := range written {
		o.who.OwnsHold = ownsHold(pr, e.Actor)
		refusal := command.Authorize(c, o.who, rules)
		if refusal == "" {
			if refusal = p.obey(o, c); refusal != "" {
				refusal = message.Code(c.Line) + " " + refusal
			}
		}
		if refusal != "" {
			o.answers = append(o.answers, refusal)
			continue
		}
		accepted = true
		p.log.Debug("command", "delivery", e.stored.Delivery, "pr", int(pr.Number), "name", c.Name)
		if c.Name != command.NameStatus && c.Name != command.NameHelp {
			p.rememberPull(pr, state.Moment{Kind: state.MomentCommand, Actor: e.Actor, Subject: c.Line})
		}
	}
	acknowledge(o, key, accepted)
	return true, nil
}

// acknowledge gives a comment at most one reaction and one reply. A review takes no reaction,
// and a command that came through our own API needs neither.
func acknowledge(o *order, key string, accepted bool) {
	if o.muted || o.Excerpt || o.Kind == github.EventCommented && o.Comment == 0 {
		return
	}
	if accepted && o.Kind != github.EventReviewed {
		o.pr.Outbox = append(o.pr.Outbox, state.Write{Kind: state.WriteReaction, Comment: o.Comment, OnLine: o.OnLine})
	}
	if len(o.answers) > 0 {
		comment(o.pr, "reply-"+key, message.Reply(o.Actor, slices.Compact(o.answers)))
	}
}

func (p *pass) mayAnswerOutsider(login queue.Login) bool {
	replies := slices.DeleteFunc(p.ledger.Replies, func(r state.Reply) bool { return time.Since(r.At) > time.Hour })
	theirs := slices.DeleteFunc(slices.Clone(replies), func(r state.Reply) bool { return !r.To.Is(login) })
	may := len(theirs) < maxRepliesToOne && len(replies) < maxRepliesToAll
	if may {
		replies = append(replies, state.Reply{To: login, At: time.Now()})
	}
	p.ledger.Replies = replies
	return may
}

// mayAsk limits how often one person gets an answer to one question on one pull request.
func mayAsk(o *order, question command.Name) bool {
	maps.DeleteFunc(o.pr.Answered, func(_ string, t time.Time) bool { return time.Since(t) > answerPause })
	key := string(question) + " " + strings.ToLower(string(o.Actor))
	if _, recent := o.pr.Answered[key]; recent {
		return false
	}
	if o.pr.Answered == nil {
		o.pr.Answered = map[string]time.Time{}
	}
	o.pr.Answered[key] = time.Now()
	return true
}

func impliedByReview(e event, rules config.Rules) []command.Command {
	if e.Kind != github.EventReviewed || !rules.Commands.ReviewIsLGTM {
		return nil
	}
	switch e.ReviewState {
	case queue.ReviewApproved:
		return []command.Command{{Name: command.NameLGTM}}
	case queue.ReviewChangesRequested:
		return []command.Command{{Name: command.NameLGTM, Cancel: true}}
	default:
		return nil
	}
}

func bindsHead(c command.Command) bool {
	return !c.Cancel && slices.Contains([]command.Name{command.NameLGTM, command.NameApprove, command.NameQueue, command.NameTry}, c.Name)
}

// witness tells whether the writer of a text saw the present head and base.
func (p *pass) witness(ctx context.Context, pr *pull, e event) (queue.Witness, error) {
	if e.Head != "" { // a review or a description names them
		if e.Head == pr.Head && e.Base == pr.Base {
			return queue.WitnessYes, nil
		}
		return queue.WitnessNo, nil
	}
	if err := p.readActivity(ctx, pr); err != nil {
		return queue.WitnessDoubt, err
	}
	return pr.Sightings.Saw(&pr.Record, pr.activity, cmp.Or(e.Drafted, e.At)), nil
}

// sourceKey names the text that an event's commands were written in.
func sourceKey(e event) string {
	switch {
	case e.Excerpt:
		return "excerpt-" + postKey(e.Event)
	case e.Comment != 0, e.Review != 0:
		return postKey(e.Event)
	case e.Kind == github.EventOpened:
		return "description"
	default:
		return fmt.Sprint("event-", e.stored.ID)
	}
}

// postKey names a comment or a review.
func postKey(e github.Event) string {
	if e.Review != 0 {
		return fmt.Sprint("review-", e.Review)
	}
	if e.OnLine {
		return fmt.Sprint("line-comment-", e.Comment)
	}
	return fmt.Sprint("comment-", e.Comment)
}

// firstHearing notes that something has been dealt with, and reports whether it had not been before.
func firstHearing(pr *pull, key string) bool {
	if slices.Contains(pr.Heard, key) {
		return false
	}
	pr.Heard = append(pr.Heard[max(0, len(pr.Heard)-maxHeard+1):], key)
	return true
}

// lastWord notes a word on a topic, and reports whether none that was written later is known.
func lastWord(pr *pull, topic string, w state.Word) bool {
	if w.Before(pr.Words[topic]) {
		return false
	}
	if pr.Words == nil {
		pr.Words = map[string]state.Word{}
	}
	pr.Words[topic] = w
	return true
}

func (p *pass) actor(ctx context.Context, pr *pull, login queue.Login) (command.Actor, error) {
	role, err := p.role(ctx, pr, login)
	return command.Actor{Login: login, Role: role, IsAuthor: login.Is(pr.Author), OwnsHold: ownsHold(pr, login)}, err
}

func ownsHold(pr *pull, login queue.Login) bool {
	return !pr.HasLabel(queue.LabelHold) || pr.Hold != nil && pr.Hold.By.Is(login)
}

func isBot(login queue.Login) bool { return strings.HasSuffix(string(login), "[bot]") }

func (p *pass) ignoresBot(pr *pull, login queue.Login) bool {
	return isBot(login) && !p.rulesOf(pr).Commands.TrustsBot(string(login))
}

// role gives someone's access as of this pass. A bot has what the pull request's rules give it.
func (p *pass) role(ctx context.Context, pr *pull, login queue.Login) (queue.Role, error) {
	if p.ignoresBot(pr, login) {
		return queue.RoleNone, nil
	}
	if isBot(login) {
		return queue.RoleWrite, nil
	}
	if role, ok := p.roles[login]; ok {
		return role, nil
	}
	role, err := p.repo.Role(ctx, login)
	if err == nil {
		p.roles[login] = role
	}
	return role, err
}
