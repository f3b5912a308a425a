package command

import (
	"cmp"
	"slices"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/approval"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/owners"
	"github.com/submit-queue/submit-queue/internal/request"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// Hear carries out the commands in a comment, a review or a description, and answers them. It reports
// false if the event must wait for another delivery. It changes nothing until it has every fact that
// it needs, so a comment takes effect whole or not at all.
func Hear(repo *state.Repo, pr *state.Pull, e state.Event, facts *state.Facts, fx *state.Effects) (done bool, err error) {
	if alreadyHeard(pr, e) {
		return true, nil
	}
	rules := repo.RulesOf(pr)
	written := slices.DeleteFunc(Parse(e.Body), func(c Command) bool { return c.Disabled(rules) })
	implied := impliedByReview(e, rules)
	if len(written)+len(implied) == 0 || e.Bot && !rules.Commands.TrustsBot(string(e.Actor)) {
		if e.Review != 0 {
			pr.FirstHearing(e.Key()) // or a later edit would pass for a stop that was missed
		}
		return true, nil
	}
	r := Request{Event: e}
	if r.Who, err = writerOf(repo, pr, e, facts, fx); err != nil {
		return false, err
	}
	binds := repo.QueueOf(pr) != nil && slices.ContainsFunc(slices.Concat(implied, written), Command.BindsHead)
	// Who owns a head is not known until git has it.
	if binds && r.Who.Role < queue.RoleWrite && reviewers.takesOwners(rules) && pr.Change.Head != pr.Head && !fx.Due(e.Received.Add(facts.GitHubGrace)) {
		return false, nil
	}
	if binds && r.Who.Trusted() {
		// A request for the queue holds for whatever writers push, but a try or an override is of one head.
		anyHead := rules.Admission.ByReviews() && !pr.Fork && !slices.ContainsFunc(written, Command.forOneHead)
		witness, err := saw(pr, e, anyHead, facts)
		if err != nil || witness == queue.WitnessDoubt && (!fx.Due(e.Received.Add(facts.DeliveryGrace)) || pr.Due().Checks) {
			return false, err
		}
		if r.Who.Role >= queue.RoleAdmin && slices.ContainsFunc(written, Command.overrides) {
			// The names that it may use are those of the head's checks.
			if pr.Follow(); pr.Due().Checks {
				return false, nil
			}
		}
		r.Saw = witness == queue.WitnessYes
		// A late command must not put back a label that someone has taken off since.
		if err := approval.Of(pr, repo.QueueOf(pr), fx).NoteRemovals(e.At, facts); err != nil {
			return false, err
		}
	}
	outsider := !r.Who.Trusted()
	limited := outsider && repo.Ledger.HadTheirShare(e.Actor, fx.Now)
	if limited {
		written = slices.DeleteFunc(written, func(c Command) bool { return !c.Stops() })
	}
	// A hold on a closed one counts too, for it may be reopened.
	if pr.Outcome() != queue.PullMerged && !limited && slices.ContainsFunc(written, func(c Command) bool { return c.Name == NameHold }) {
		if err := HearHoldLabel(pr, rules, facts); err != nil {
			return false, err
		}
	}
	pr.FirstHearing(e.Key())
	r.Muted = outsider && len(written) > 0 && !repo.Ledger.CountOutsider(e.Actor, fx.Now)

	for _, r.Command = range implied {
		if AuthorizeLabel(r.Command, r.Who, rules) == "" {
			Apply(repo, pr, r, fx) // the reviewer asked for nothing, so a refusal is not worth a reply
		}
	}
	var reply reply
	for _, r.Command = range written {
		r.Who.OwnsHold = approval.OwnsHold(pr, e.Actor)
		if refusal := Authorize(r.Command, r.Who, rules); refusal != "" {
			reply.answers = append(reply.answers, refusal)
			continue
		}
		answer := Apply(repo, pr, r, fx)
		reply.add(r.Command, answer)
		if answer.Refusal == "" && r.Name != NameStatus && r.Name != NameHelp {
			fx.RecordOf(pr, state.Moment{Kind: state.MomentCommand, Actor: e.Actor, Subject: r.Line})
		}
	}
	if !r.Muted {
		reply.send(pr, e)
	}
	return true, nil
}

// writerOf says who the writer of a text is to its pull request.
func writerOf(repo *state.Repo, pr *state.Pull, e state.Event, facts *state.Facts, fx *state.Effects) (Actor, error) {
	if b := repo.QueueOf(pr); b != nil {
		return ApproverOf(approval.Of(pr, b, fx), e.Actor, facts)
	}
	who, err := ActorOf(pr, e.Actor, repo.RulesOf(pr), facts)
	// A closed one's OWNERS are not at hand, but its approvals can still be withdrawn.
	if approval.ApprovedAsOwner(pr, e.Actor) {
		who.Standing = owners.StandingApprover
	}
	return who, err
}

func alreadyHeard(pr *state.Pull, e state.Event) bool {
	return slices.Contains(pr.Heard, e.Key()) || slices.Contains(pr.Heard, e.PostKey())
}

// reply gathers the answers to one comment, which gets at most one reaction and one reply.
type reply struct {
	answers []string
	// tooLate holds the answers that are given even where others would not be.
	tooLate  []string
	accepted bool
}

func (r *reply) add(c Command, answer Answer) {
	texts := answer.Remarks
	if answer.Refusal == "" {
		r.accepted = r.accepted || !answer.Pending
	} else {
		texts = append(texts, message.Code(c.Line)+" "+answer.Refusal)
	}
	r.answers = append(r.answers, texts...)
	if c.Freezes() && answer.Refusal == "" || answer.Refusal == message.RefusedTooLate {
		r.tooLate = append(r.tooLate, texts...)
	}
}

func (r *reply) send(pr *state.Pull, e state.Event) {
	// An excerpt is answered when its delivery comes, and a command from our own API by the API.
	if e.Excerpt || e.Kind == state.EventCommented && e.Comment == 0 {
		r.answers, r.accepted = r.tooLate, false
	}
	if r.accepted && e.Kind != state.EventReviewed { // a review takes no reaction
		pr.Owe(state.Write{Kind: state.WriteReaction, Comment: e.Comment, OnLine: e.OnLine})
	}
	if len(r.answers) > 0 {
		pr.Comment("reply-"+e.Key(), message.Reply(e.Actor, slices.Compact(r.answers)))
	}
}

func impliedByReview(e state.Event, rules config.Rules) []Command {
	if e.Kind != state.EventReviewed || !rules.Commands.ReviewIsLGTM || rules.Admission.ByReviews() {
		return nil
	}
	switch e.ReviewState {
	case queue.ReviewApproved:
		return []Command{{Name: NameLGTM}}
	case queue.ReviewChangesRequested:
		return []Command{{Name: NameLGTM, Cancel: true}}
	default:
		return nil
	}
}

// saw tells whether the writer of a text saw the present head and base.
func saw(pr *state.Pull, e state.Event, anyHead bool, facts *state.Facts) (queue.Witness, error) {
	if e.Head != "" { // a review or a description names them
		if (anyHead || e.Head == pr.Head) && e.Base == pr.Base {
			return queue.WitnessYes, nil
		}
		return queue.WitnessNo, nil
	}
	log, err := facts.Log(pr.Number)
	if err != nil {
		return queue.WitnessDoubt, err
	}
	if anyHead {
		return request.Saw(pr, log, cmp.Or(e.Drafted, e.At)), nil
	}
	return pr.Saw(log, cmp.Or(e.Drafted, e.At)), nil
}
