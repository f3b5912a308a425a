package message

import (
	"fmt"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// Reason is one part of the answer to "why has my pull request not merged?".
type Reason struct {
	Kind string `json:"kind"`
	// Brief is a few words, and Text gives the cause and the remedies. Their only markup is `code`.
	Brief string `json:"brief"`
	Text  string `json:"text"`
	URL   string `json:"url,omitempty"`
	// Remedies is empty where there is nothing to do but wait.
	Remedies []Remedy `json:"remedies,omitempty"`
}

func (r Reason) of(kind, url string) Reason {
	r.Kind, r.URL = kind, WebURL(url)
	return r
}

// RulesFile names the rules file in a sentence.
const RulesFile = "`.github/submit-queue.yaml`"

// Case is a pull request with what governs it, which decides the remedies that can work for it.
type Case struct {
	Rules      config.Rules
	Protection queue.Protection
	Pull       *state.Pull
	// Try says that it is about a try run, and not about the queue.
	Try bool
}

// CaseOf puts a pull request under the conditions of its queue.
func CaseOf(b *state.Branch, pr *state.Pull) Case {
	return Case{Rules: b.Rules, Protection: b.Protection, Pull: pr}
}

// Brief gives a blocker in a few words.
func Brief(b queue.Blocker) string { return Case{Pull: new(state.Pull)}.Explain(b).Brief }

// Explain words a blocker.
func (c Case) Explain(b queue.Blocker) Reason {
	for _, explain := range []func(queue.Blocker) Reason{
		c.stateLack, c.labelLack, c.checkLack, changeLack, c.admissionLack, ruleLack, otherPull, c.ejection, c.fault,
	} {
		if r := explain(b); r.Brief != "" {
			return r.of(string(b.Kind), c.logOf(b))
		}
	}
	return because(string(b.Kind), Code(string(b.Kind))).of(string(b.Kind), b.URL)
}

// logOf gives the address of the run that a blocker is about: of several checks, the first that has one.
func (c Case) logOf(b queue.Blocker) string {
	if b.Kind == queue.BlockedCheckPending || b.Kind == queue.BlockedCheckOverdue {
		for _, name := range b.Names {
			if check := c.headCheck(name, queue.CheckPending); check.URL != "" {
				return check.URL
			}
		}
	}
	return b.URL
}

func (c Case) headCheck(name string, states ...queue.CheckState) queue.Check {
	for _, check := range c.Pull.Checks {
		if strings.EqualFold(check.Name, name) && slices.Contains(states, check.State) {
			return check
		}
	}
	return queue.Check{}
}

func (c Case) stateLack(b queue.Blocker) Reason {
	switch b.Kind {
	case queue.BlockedDraft:
		return because("it is a draft", "It is a draft.", can(PartyAuthorOrWriter, ActionEdit, "mark it as ready for review"))
	case queue.BlockedWIP:
		return because("work in progress", "Its title starts with WIP.", can(PartyAuthorOrWriter, ActionEdit, "take that off when it is ready"))
	case queue.BlockedHold:
		return because("on hold", "It has `do-not-merge/hold`"+ByAndWhy(b.People, b.Detail)+".", c.unhold())
	case queue.BlockedMilestone:
		cause, set := "It needs a milestone.", can(PartyWriter, ActionEdit, "set that")
		if switchedOn(c.Rules, "/milestone") {
			set = can(PartyWriter, ActionEdit, "set that, on GitHub or with `/milestone TITLE`")
		}
		if len(b.Names) > 0 {
			cause = "Its milestone must be one of " + Codes(b.Names) + "."
		}
		return because("needs a milestone", cause, set)
	default:
		return Reason{}
	}
}

func (c Case) unhold() Remedy {
	if !switchedOn(c.Rules, "/hold") {
		return canLabel(PartyWriter, ActionUnlabel, []string{queue.LabelHold}, "take that label off")
	}
	who := PartyWriter
	if h := c.Pull.Hold; h != nil && h.By.Is(c.Pull.Author) && !h.Writer {
		who = PartyAuthorOrWriter
	}
	return canComment(who, "/unhold", " to lift the hold")
}

func (c Case) checkLack(b queue.Blocker) Reason {
	names := Codes(b.Names)
	switch b.Kind {
	case queue.BlockedCheckPending:
		return because("waiting for "+names, "Its head is waiting for "+names+" to pass.")
	case queue.BlockedCheckOverdue:
		return because(names+" is overdue", names+" did not finish on its head within `checks.timeout`, or the rest of its workflow run did not.",
			can(PartyCI, ActionRerun, "run it again"), can(PartyAdmin, ActionRules, "correct `checks.pull_request` in "+RulesFile))
	case queue.BlockedCheckFailed:
		return because(names+" failed", names+" did not pass on its head.", can(PartyAuthor, ActionPush, "push a fix"), c.rerun(b))
	default:
		return Reason{}
	}
}

// rerun offers /retest only for a job of GitHub Actions, since it can start no other CI.
func (c Case) rerun(b queue.Blocker) Remedy {
	inActions := slices.ContainsFunc(b.Names, func(name string) bool {
		return c.headCheck(name, queue.CheckFailed, queue.CheckCancelled, queue.CheckSkipped).Event != ""
	})
	if inActions && switchedOn(c.Rules, "/retest") {
		return canComment(PartyAuthorOrWriter, "/retest", " to run it again")
	}
	return can(PartyCI, ActionRerun, "run it again there")
}

func changeLack(b queue.Blocker) Reason {
	switch b.Kind {
	case queue.BlockedConflict:
		return conflict(b)
	case queue.BlockedRulesFile:
		return because("it breaks the rules file", "It would leave the rules invalid: "+Code(b.Detail)+".",
			can(PartyAuthor, ActionPush, "push a fix, which `submit-queue check-config` checks beforehand"))
	case queue.BlockedOwnersFile:
		return because("it breaks an OWNERS file", "It would leave a file that names owners invalid: "+Code(b.Detail)+".", can(PartyAuthor, ActionPush, "push a fix"))
	case queue.BlockedContained:
		return because("already in the branch", "Its change is already in the branch, so there is nothing to merge.", can(PartyAuthorOrWriter, ActionClose, "close it"))
	case queue.BlockedUnread:
		return because("it cannot be read yet", "It, its head or its branch could not be read from GitHub. The queue keeps trying.")
	default:
		return Reason{}
	}
}

func conflict(b queue.Blocker) Reason {
	const brief = "needs a rebase"
	switch {
	case len(b.Names) == 0:
		return because(brief, "It shares no history with the branch, so it conflicts (`needs-rebase`).", can(PartyAuthor, ActionPush, "rebase it onto the branch"))
	case len(b.PRs) > 0:
		return because(brief, "It still has commits of "+numbers(b.PRs)+", which landed squashed or rebased, so a merge would not give its own change in "+
			Codes(b.Names)+" (`needs-rebase`).", can(PartyAuthor, ActionPush, "move its own commits onto the branch, with `git rebase --onto`"))
	default:
		return because(brief, "It conflicts with the branch in "+Codes(b.Names)+" (`needs-rebase`).", canUpdate)
	}
}

// ByAndWhy gives " by `someone`: `why`", leaving out what is not known.
func ByAndWhy(people []queue.Login, why string) (text string) {
	if len(people) > 0 && people[0] != "" {
		text = " by " + Codes(people)
	}
	if why != "" {
		text += ": " + Code(why)
	}
	return text
}

func ruleLack(b queue.Blocker) Reason {
	switch b.Kind {
	case queue.BlockedReviews:
		return because("needs a review", fmt.Sprintf("The branch requires %d more approving %s.", b.Count, agree(b.Count, "review", "reviews")), canReview)
	case queue.BlockedChangesRequested:
		return because("changes requested", Codes(b.People)+" requested changes in a review.",
			Remedy{Who: PartyPeople, People: b.People, Action: ActionReview, Text: Codes(b.People) + " can approve it."},
			can(PartyAdmin, ActionDismiss, "dismiss that review"))
	case queue.BlockedLastPush:
		return because("needs a review of the last push", "The branch requires an approving review of the last push, by someone who did not make it.", canReview)
	case queue.BlockedDecision:
		return because("needs a review", "GitHub says that its reviews do not yet satisfy the branch's rules.",
			can(PartyReviewer, ActionReview, "approve it, and its merge box shows whose review is missing"))
	case queue.BlockedCodeOwners:
		return because("needs a code owner's review", "The branch requires an approving review from the code owners of the changed files.",
			can(PartyCodeOwner, ActionReview, "give that"))
	case queue.BlockedConversations:
		return because("unresolved conversations", fmt.Sprintf("The branch requires all conversations to be resolved, and %d %s not.", b.Count, agree(b.Count, "is", "are")),
			can(PartyAuthorOrWriter, ActionEdit, "resolve "+agree(b.Count, "it", "them")))
	case queue.BlockedUnsigned:
		return because("unsigned commits", "The branch requires signed commits, and there is no verified signature on "+Codes(b.Names)+".",
			can(PartyAuthor, ActionPush, "sign and push again"))
	case queue.BlockedOverride:
		return overrideRefused(b)
	case queue.BlockedMethods:
		return because("two merge methods", "The labels "+Codes(b.Names)+" ask for different merge methods.", can(PartyWriter, ActionEdit, "take all but one off"))
	default:
		return Reason{}
	}
}

func otherPull(b queue.Blocker) Reason {
	prs, edit := numbers(b.PRs), can(PartyAuthorOrWriter, ActionEdit, "edit the `Depends-On` line")
	switch b.Kind {
	case queue.BlockedParent:
		return because("waiting for "+prs, "It is stacked on "+prs+". Once it is approved and that one lands, it is retargeted and queued.")
	case queue.BlockedDependency:
		return because("waiting for "+prs, "It depends on "+prs+", which must merge first.")
	case queue.BlockedDeadDependency:
		if len(b.PRs) == 0 {
			return because("a dependency cannot be followed", "It depends on "+Codes(b.Names)+", but only up to 20 pull requests of this repository can be followed.", edit)
		}
		return because("a dependency cannot merge", "It depends on "+prs+", which was closed without merging or is no pull request.", edit)
	case queue.BlockedCycle:
		steps := make([]string, len(b.PRs))
		for i, n := range b.PRs {
			steps[i] = n.String()
		}
		return because("dependency cycle", "Its dependencies form a cycle: "+strings.Join(steps, " → ")+".",
			can(PartyAuthorOrWriter, ActionEdit, "remove one `Depends-On` line"))
	case queue.BlockedRival:
		return because("waiting for "+prs, "It conflicts with "+prs+", ahead of it in the queue, and waits for that outcome.")
	case queue.BlockedContains:
		return because("waiting for "+prs, "It contains the head of "+prs+", queued or on hold, and waits for that outcome.")
	default:
		return Reason{}
	}
}
