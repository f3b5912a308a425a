package command

import (
	"maps"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/internal/approval"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/releasenotes"
	"github.com/submit-queue/submit-queue/internal/request"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// answerPause is how long one person waits between two answers to the same question.
const answerPause = time.Minute

// Request is a command, with where and by whom it was given.
type Request struct {
	Command
	Event state.Event
	Who   Actor
	// Saw says that its writer saw the present head and base.
	Saw bool
	// Muted says that its writer has had their share of our writes to GitHub.
	Muted bool
}

// Answer is what to tell the person who gave a command.
type Answer struct {
	// Refusal says why it had no effect, as the rest of a sentence that starts with the command.
	Refusal string
	Remarks []string
	// Pending says that only GitHub can tell whether it has an effect, so the outbox answers it.
	Pending bool
}

// Apply carries out a command that its writer has the right to. Comments, the API and the dashboard
// all come here. Pr is nil for a freeze of the branch that the event names.
func Apply(repo *state.Repo, pr *state.Pull, r Request, fx *state.Effects) Answer {
	switch r.Name {
	case NameHelp:
		if mayAsk(pr, r, fx.Now) {
			return Answer{Remarks: []string{Help(repo.RulesOf(pr))}}
		}
	case NameStatus:
		// The answer is worded when it is sent, by which time the rest of this comment has taken effect.
		if !r.Muted && mayAsk(pr, r, fx.Now) {
			pr.Follow()
			pr.Owe(state.Write{Kind: state.WriteStatus, Text: string(r.Who.Login), Key: "status-" + r.Event.Key()})
		}
	case NameAssign, NameCC:
		if !r.Muted {
			involve(pr, r)
		}
	case NameMilestone:
		setMilestone(pr, r)
	case NameCherryPick:
		return Answer{Refusal: cherryPick(pr, r, fx)}
	case NameRevert:
		return Answer{Refusal: revert(pr, r, fx)}
	case NameFreeze:
		return freeze(repo, pr, r, fx)
	default:
		if refusal := Futile(r.Command, pr); refusal != "" {
			return Answer{Refusal: refusal}
		}
		noteInHistory(pr, r, fx)
		return applyInQueue(approval.Of(pr, repo.Open(pr.Queue), fx), r, fx)
	}
	return Answer{}
}

// noteInHistory tells the branch's history of a command that is about to take a pull request out of
// the queue or let it back in, however it was spelt.
func noteInHistory(pr *state.Pull, r Request, fx *state.Effects) {
	switch {
	case r.Name == NameDequeue && (pr.HasApproval() || pr.Request != nil || pr.Ready()):
		fx.RecordOf(pr, state.Moment{Kind: state.MomentDequeued, Actor: r.Who.Login})
	case (r.Name == NameRetry || r.Name == NameRetest) && (pr.Ejected != nil || pr.Fault != nil):
		fx.RecordOf(pr, state.Moment{Kind: state.MomentRetried, Actor: r.Who.Login})
	}
}

// Futile says why a command about a pull request's place in the queue would have no effect, or "".
func Futile(c Command, pr *state.Pull) (refusal string) {
	switch {
	case pr.Outcome() == queue.PullMerged && c.Stops():
		return message.RefusedTooLate
	// Its author can reopen a closed one, approvals and all, so it can still be stopped.
	case !pr.Live() && (pr.Outcome() == queue.PullMerged || !c.ConcernsStops()):
		return message.RefusedClosed
	case pr.Queue == "":
		return message.RefusedNoQueue
	case c.Name == NameRetry && pr.Ejected == nil && pr.Fault == nil:
		return message.RefusedNotEjected
	case c.Name == NameRetry && !pr.HasApproval():
		return message.RefusedUnapproved
	default:
		return ""
	}
}

func applyInQueue(pr approval.Pull, r Request, fx *state.Effects) Answer {
	if r.BindsHead() && !r.Saw {
		return Answer{Refusal: message.RefusedUnseen}
	}
	switch r.Name {
	case NameLGTM:
		return approve(pr, r, queue.LabelLGTM)
	case NameApprove:
		return approve(pr, r, queue.LabelApproved)
	case NameQueue:
		if r.Alone {
			pr.SetLabel(queue.LabelAlone, true)
		}
		return enqueue(pr, r)
	case NameDequeue:
		if pr.Conditions.Rules.Admission.ByReviews() {
			request.Dequeue(pr.Pull, r.Event.Timestamp())
			break
		}
		for _, label := range pr.Conditions.Rules.Labels.Required {
			if !pr.Outlives(label) {
				pr.Take(label, "", r.Event.Timestamp(), queue.LapseDequeued)
			}
		}
	case NameHold:
		hold(pr.Pull, r)
	case NamePriority:
		prioritize(pr.Pull, r)
	case NameRetry:
		pr.Retry()
	case NameRetest:
		return retest(pr.Pull, r)
	case NameTry:
		return try(pr, r)
	case NameOverride:
		if !r.Cancel {
			return override(pr, r, fx)
		}
		unoverride(pr.Pull, r.Event.Timestamp())
	case NameReleaseNoteNone:
		return Answer{Refusal: noNote(pr)}
	}
	return Answer{}
}

func approve(pr approval.Pull, r Request, label string) Answer {
	switch labels := pr.Conditions.Rules.Labels; {
	case pr.Conditions.Rules.Admission.ByReviews():
		return Answer{Refusal: message.RefusedByReviews}
	case !labels.Requires(label):
		return Answer{Refusal: message.NotRequired(label, labels.Required)}
	case !r.Cancel:
		pr.Give(label, r.Event, r.Who.Role)
	case label == queue.LabelApproved && pr.Coverage != nil:
		pr.Take(label, r.Who.Login, r.Event.Timestamp(), "") // under OWNERS each approver speaks for their own files
	default:
		pr.Take(label, "", r.Event.Timestamp(), "")
	}
	return Answer{}
}

func enqueue(pr approval.Pull, r Request) (answer Answer) {
	rules := pr.Conditions.Rules
	if rules.Admission.ByReviews() {
		if state.IsBot(r.Who.Login) && pr.Dequeued {
			return Answer{Refusal: message.RefusedWithdrawn}
		}
		request.Ask(pr, r.Event)
		return Answer{}
	}
	for _, label := range rules.Labels.Required {
		if refusal := AuthorizeLabel(Giving(label), r.Who, rules); refusal == "" {
			pr.Give(label, r.Event, r.Who.Role)
		} else if !pr.Backed(label) {
			answer.Remarks = append(answer.Remarks, refusal)
		}
	}
	return answer
}

// Priorities are those that have labels.
var Priorities = []queue.Priority{queue.PriorityLow, queue.PriorityHigh, queue.PriorityCritical}

func prioritize(pr *state.Pull, r Request) {
	if !pr.Supersede(state.TopicPriority, r.Event.Timestamp()) {
		return
	}
	for _, priority := range Priorities {
		for i, label := range queue.PriorityLabels(priority) {
			if priority != r.Priority || i == 0 {
				pr.SetLabel(label, priority == r.Priority)
			}
		}
	}
	if r.Priority == queue.PriorityCritical {
		pr.CriticalBy = max(pr.CriticalBy, r.Who.Role)
	} else {
		pr.CriticalBy = queue.RoleNone
	}
}

func retest(pr *state.Pull, r Request) Answer {
	w := state.Write{Kind: state.WriteRerun, Text: string(pr.Head)}
	onlyReruns := pr.Ejected == nil && pr.Fault == nil
	if onlyReruns {
		w.Key, w.Names = "retest-"+r.Event.Key(), []string{string(r.Who.Login)}
		w.Comment, w.OnLine = r.Event.Comment, r.Event.OnLine
	}
	pr.Retry()
	if !r.Muted {
		pr.Owe(w)
	}
	return Answer{Pending: onlyReruns}
}

func try(pr approval.Pull, r Request) Answer {
	switch {
	case pr.Try != nil:
		return Answer{Refusal: message.RefusedTrying}
	case pr.Parent != 0:
		return Answer{Refusal: message.RefusedStackedTry}
	case len(pr.Conditions.QueueChecks()) == 0:
		return Answer{Remarks: []string{message.Case{Rules: pr.Conditions.Rules, Pull: pr.Pull}.NoTryComment(queue.Blocker{Kind: queue.FaultNoChecks})}}
	}
	pr.Follow()
	pr.Try = &state.Try{Head: pr.Head, By: r.Who.Login}
	return Answer{}
}

func noNote(pr approval.Pull) (refusal string) {
	switch earned := releasenotes.Label(pr.Body); {
	case !pr.Conditions.Rules.ReleaseNotes:
		return message.RefusedNotesOff
	case earned != releasenotes.LabelNeeded && earned != releasenotes.LabelNone:
		return message.RefusedHasNote
	}
	pr.NoNote = true
	return ""
}

// involve assigns people or asks them for a review, or undoes that.
func involve(pr *state.Pull, r Request) {
	w := state.Write{Names: r.Args, Text: r.Line, Key: string(r.Name) + "-" + r.Event.Key()}
	if len(w.Names) == 0 {
		w.Names = []string{string(r.Who.Login)}
	}
	switch assign := r.Name == NameAssign; {
	case assign && r.Cancel:
		w.Kind = state.WriteUnassign
	case assign:
		w.Kind = state.WriteAssign
	case r.Cancel:
		w.Kind = state.WriteUnCC
	default:
		w.Kind = state.WriteCC
	}
	pr.Owe(w)
}

// mayAsk limits how often one person gets an answer to one question on one pull request.
func mayAsk(pr *state.Pull, r Request, now time.Time) bool {
	maps.DeleteFunc(pr.Answered, func(_ string, t time.Time) bool { return now.Sub(t) > answerPause })
	key := string(r.Name) + " " + strings.ToLower(string(r.Who.Login))
	if _, recent := pr.Answered[key]; recent {
		return false
	}
	if pr.Answered == nil {
		pr.Answered = map[string]time.Time{}
	}
	pr.Answered[key] = now
	return true
}
