package message

import (
	"fmt"
	"strings"

	"github.com/submit-queue/submit-queue/queue"
)

// Reason is one part of the answer to "why has my pull request not merged?".
type Reason struct {
	Kind string `json:"kind"`
	// Brief is a few words, and Text gives the cause and the next step. Their only markup is `code`.
	Brief string `json:"brief"`
	Text  string `json:"text"`
	URL   string `json:"url,omitempty"`
}

// RulesFile names the rules file in a sentence.
const RulesFile = "`.github/submit-queue.yaml`"

const (
	comeBack    = "Push a fix, or comment `/retry` to test this head again."
	thenRetry   = "Then comment `/retry`."
	update      = "Rebase it, or merge the branch into it."
	rebaseOrNot = "Rebase it and push, or choose another method with a label such as `queue/merge-method-squash` and comment `/retry`."
)

// Explain words a blocker.
func Explain(b queue.Blocker) Reason {
	r := Reason{Kind: string(b.Kind), Brief: string(b.Kind), Text: Code(string(b.Kind)), URL: WebURL(b.URL)}
	for _, explain := range []func(queue.Blocker) (string, string){ownLack, admissionLack, ruleLack, otherPull, ejection} {
		if brief, text := explain(b); brief != "" {
			r.Brief, r.Text = brief, text
		}
	}
	if brief, text := fault(b); brief != "" {
		r.Brief, r.Text = "set-up fault: "+brief, "Set-up fault, which blames nobody: "+text
	}
	return r
}

func ownLack(b queue.Blocker) (brief, text string) {
	names, n := Codes(b.Names), len(b.Names)
	switch b.Kind {
	case queue.BlockedDraft:
		return "it is a draft", "It is a draft. Mark it as ready for review."
	case queue.BlockedWIP:
		return "work in progress", "Its title starts with WIP. Take that off when it is ready."
	case queue.BlockedMissingLabel:
		return "needs " + names, fmt.Sprintf("It needs the %s %s from %s.%s",
			agree(n, "label", "labels"), names, labelGivers(b), lapse(b.Lapse))
	case queue.BlockedUnverified:
		if b.Lapse == queue.LapseBot {
			return "needs " + names + " from a person", "A bot put on " + names + ", which counts only if `commands.bots` in " + RulesFile + " lists it. Someone with write access can give it with `/queue`."
		}
		return "confirming " + names, "Nothing shows yet which head " + names + " was meant for. If that stays so, it comes off and must be given again."
	case queue.BlockedSelfApproval:
		return "needs a reviewer's approval", "Only its author has approved it. " + selfApproval
	case queue.BlockedUncovered:
		return "needs `approved` from its owners", uncovered(b)
	case queue.BlockedLabel:
		return "blocked by " + names, fmt.Sprintf("The %s %s it out of the queue until removed.", agree(n, "label", "labels"), names+agree(n, " keeps", " keep"))
	case queue.BlockedHold:
		return "on hold", "It has `do-not-merge/hold`" + ByAndWhy(b.People, b.Detail) + ". `/unhold` lifts the hold."
	case queue.BlockedMilestone:
		if n > 0 {
			return "needs a milestone", "Its milestone must be one of " + names + "."
		}
		return "needs a milestone", "It needs a milestone."
	case queue.BlockedCheckPending:
		return "waiting for " + names, "Its head is waiting for " + names + " to pass."
	case queue.BlockedCheckOverdue:
		return names + " is overdue", names + " did not finish on its head within `checks.timeout`, or the rest of its workflow run did not. Run it again, or correct `checks.pull_request` in " + RulesFile + "."
	case queue.BlockedCheckFailed:
		return names + " failed", names + " did not pass on its head. Push a fix, or comment `/retest`."
	case queue.BlockedConflict:
		if n == 0 {
			return "needs a rebase", "It shares no history with the branch, so it conflicts (`needs-rebase`). Rebase it onto the branch."
		}
		if len(b.PRs) > 0 {
			return "needs a rebase", "It still has commits of " + numbers(b.PRs) + ", which landed squashed or rebased, so a merge would not give its own change in " +
				names + " (`needs-rebase`). Rebase its own commits onto the branch, with `git rebase --onto`."
		}
		return "needs a rebase", "It conflicts with the branch in " + names + " (`needs-rebase`). " + update
	case queue.BlockedRulesFile:
		return "it breaks the rules file", "It would leave the rules invalid: " + Code(b.Detail) + ". `submit-queue check-config` checks a fix."
	case queue.BlockedOwnersFile:
		return "it breaks an OWNERS file", "It would leave a file that names owners invalid: " + Code(b.Detail) + ". Push a fix."
	case queue.BlockedContained:
		return "already in the branch", "Its head is already in the branch, so there is nothing to merge. Close it."
	case queue.BlockedUnread:
		return "it cannot be read yet", "It, its head or its branch could not be read from GitHub. The queue keeps trying."
	default:
		return "", ""
	}
}

const selfApproval = "Ask someone else with write access or, if you maintain this repository alone, set `allow_self_approval: true` in " + RulesFile + "."

func lapse(l queue.Lapse) string {
	switch l {
	case queue.LapsePushed:
		return " A push ended the earlier approval: approve the new head."
	case queue.LapseRetargeted:
		return " A new base ended the earlier approval: approve it again."
	case queue.LapseRewound:
		return " The branch was force-pushed and lost commits that this head has, so its diff grew: review and approve it again."
	case queue.LapseDoubt:
		return " Nothing showed which head the earlier approval was for: approve it again."
	case queue.LapseSelf:
		return " Its author's own approval does not count. " + selfApproval
	case queue.LapseAccess:
		return " The earlier approval was by someone without it."
	case queue.LapseDequeued:
		return " It was dequeued: `/queue` puts it back."
	default:
		return ""
	}
}

func uncovered(b queue.Blocker) string {
	text := "It needs `approved`: no approver named in OWNERS has approved " + Codes(b.Names) + "."
	if len(b.People) > 0 {
		text += " Ask " + Codes(b.People) + " to `/approve`" + ownerNeeds(b)
	} else if b.Detail == "" {
		text += " Ask someone with write access to `/approve`."
	}
	return text + unreadableOwners(b)
}

func unreadableOwners(b queue.Blocker) (text string) {
	for problem := range strings.Lines(b.Detail) {
		text += " An OWNERS file is unreadable: " + Code(problem) + "."
	}
	return text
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

func ruleLack(b queue.Blocker) (brief, text string) {
	switch b.Kind {
	case queue.BlockedReviews:
		return "needs a review", fmt.Sprintf("The branch requires %d more approving %s from people with write access.", b.Count, agree(b.Count, "review", "reviews"))
	case queue.BlockedChangesRequested:
		return "changes requested", Codes(b.People) + " requested changes in a review. They must approve, or the review be dismissed."
	case queue.BlockedLastPush:
		return "needs a review of the last push", "The branch requires an approving review of the last push, by someone who did not make it."
	case queue.BlockedDecision:
		return "needs a review", "GitHub says that its reviews do not yet satisfy the branch's rules. Its merge box shows what is missing."
	case queue.BlockedCodeOwners:
		return "needs a code owner's review", "The branch requires an approving review from the code owners of the changed files."
	case queue.BlockedConversations:
		return "unresolved conversations", fmt.Sprintf("The branch requires all conversations to be resolved, and %d %s not.", b.Count, agree(b.Count, "is", "are"))
	case queue.BlockedUnsigned:
		return "unsigned commits", "The branch requires signed commits, and there is no verified signature on " + Codes(b.Names) + ". Sign and push again."
	case queue.BlockedOverride:
		return overrideRefused(b)
	case queue.BlockedMethods:
		return "two merge methods", "The labels " + Codes(b.Names) + " ask for different merge methods. Keep one."
	default:
		return "", ""
	}
}

func otherPull(b queue.Blocker) (brief, text string) {
	prs := numbers(b.PRs)
	switch b.Kind {
	case queue.BlockedParent:
		return "waiting for " + prs, "It is stacked on " + prs + ". Once it is approved and that one lands, it is retargeted and queued."
	case queue.BlockedDependency:
		return "waiting for " + prs, "It depends on " + prs + ", which must merge first."
	case queue.BlockedDeadDependency:
		if len(b.PRs) == 0 {
			return "a dependency cannot be followed", "It depends on " + Codes(b.Names) + ", but only up to 20 pull requests of this repository can be followed. Edit the `Depends-On` line."
		}
		return "a dependency cannot merge", "It depends on " + prs + ", which was closed without merging or is no pull request. Edit the `Depends-On` line."
	case queue.BlockedCycle:
		steps := make([]string, len(b.PRs))
		for i, n := range b.PRs {
			steps[i] = n.String()
		}
		return "dependency cycle", "Its dependencies form a cycle: " + strings.Join(steps, " → ") + ". Remove one `Depends-On` line."
	case queue.BlockedRival:
		return "waiting for " + prs, "It conflicts with " + prs + ", ahead of it in the queue, and waits for that outcome."
	case queue.BlockedContains:
		return "waiting for " + prs, "It contains the head of " + prs + ", queued or on hold, and waits for that outcome."
	default:
		return "", ""
	}
}

func ejection(b queue.Blocker) (brief, text string) {
	switch b.Kind {
	case queue.EjectedFailed:
		text = Codes(b.Names) + " failed when it was tested with the branch, which had passed its last run without it."
		if len(b.PRs) > 0 {
			text += " It clashes with " + numbers(b.PRs) + ": each passes without the other."
		}
		return Codes(b.Names) + " failed", text + " " + comeBack
	case queue.EjectedRefused:
		return "GitHub refused the merge", "GitHub refused to merge it: " + Code(b.Detail) + ". Mend that. " + thenRetry
	case queue.EjectedMethod:
		return "it cannot be rebased", "It merges cleanly, but a rebase of its commits one by one conflicts in " + Codes(b.Names) + ". " + rebaseOrNot
	case queue.EjectedRebase:
		text = "A rebase would not land what its diff shows"
		if len(b.Names) > 0 {
			text += " in " + Codes(b.Names)
		}
		return "it cannot be rebased", text + ", since it replays each commit alone and leaves out any merge commits. " + rebaseOrNot
	case queue.EjectedCrissCross:
		return "its diff is ambiguous", "It has more than one merge base with the branch, so its diff may not show what it changes in " + Codes(b.Names) + ". " + update
	case queue.EjectedRenames:
		return "GitHub cannot merge it", "It lands through GitHub's merge, which does not follow renames and would conflict in " + Codes(b.Names) + ". " + update
	default:
		return "", ""
	}
}

func fault(b queue.Blocker) (brief, text string) {
	names := Codes(b.Names)
	switch b.Kind {
	case queue.FaultNoQueue:
		if len(b.Names) == 0 {
			return "this repository has no queue", "this repository no longer has a queue, and this check is not kept up. To have one, add " + RulesFile + ", or list the repository in the organization's rules."
		}
		return "no queue on " + names, "the branch " + names + " has no queue. Add it to `branches` in " + RulesFile + ", or change the base."
	case queue.FaultNoRules:
		return "the rules file is invalid", "no valid version of " + RulesFile + ", or of the organization's rules, is known, so nothing can merge. Mend it, and merge that by hand."
	case queue.FaultNoChecks:
		return "no checks are named", "no checks are named, so nothing can merge. Add `checks: {queue: [NAME]}` to " + RulesFile + " on the default branch, or give the branch required checks."
	case queue.FaultNotStarted:
		return names + " never started", names + " never started on its candidate. Make CI run on pushes to `submit-queue/**` with no path filter, and check the name in `checks.queue`; if CI is only slow to report, raise `checks.start_timeout`. " + thenRetry
	case queue.FaultHeadNotStarted:
		return "waiting for " + names + ", which never started", names + " never started on its head. Check the name in " + RulesFile + ", and that CI runs on this pull request: a fork's workflows may need approval. For a check that runs only on candidates, set `checks.pull_request`."
	case queue.FaultCancelled:
		return names + " was cancelled", names + " was cancelled on its candidate by someone else. Give each `submit-queue/**` branch its own concurrency group. " + thenRetry
	case queue.FaultSkipped:
		return names + " was skipped", names + " was skipped or neutral on its candidate, so it tested nothing. Make it run on pushes to `submit-queue/**`. " + thenRetry
	case queue.FaultUnfinished:
		return "the run of " + names + " did not end", names + " passed on its candidate, but counts only once its whole workflow run has ended, and that took longer than `checks.timeout`. Move jobs that hang or wait for approval to another workflow. " + thenRetry
	case queue.FaultWorkflows:
		return "the App may not change workflows", "it changes `.github/workflows`, and the App lacks the `workflows` write permission. Grant that in the App's settings and accept it on the installation. " + thenRetry
	case queue.FaultRefused:
		return "GitHub refuses the App", "GitHub refused the App: " + Code(b.Detail) + ". `submit-queue doctor` names the fix. " + thenRetry
	case queue.FaultUnknownRule:
		return "a rule cannot be evaluated", "the queue cannot evaluate " + names + ", and never bypasses a rule of the branch. Change the rule, or merge by hand."
	case queue.FaultBarred:
		return "the App may not move the branch", names + " keeps the App from moving the branch. Remove that rule, or let the App bypass it."
	case queue.FaultBypass:
		return "the App may not push", "the branch requires pull requests, so `landing: fast-forward` needs the App on its bypass list. Add it there, or use `landing: auto`."
	case queue.FaultUpToDate:
		return "the branch must be up to date", "the branch requires pull requests to be up to date, and the merge API will not take a tested candidate instead. Switch that rule off, since the queue does its job, or let the App bypass it. Until then, update this pull request's branch."
	case queue.FaultSignatures:
		return "its commits cannot be signed", "the branch requires signed commits, and GitHub signs only a merge or a squash made through its API. Use one of those methods with `landing: auto`."
	case queue.FaultMethod:
		return "the method " + names + " is not allowed", "the repository's settings or a rule of the branch, such as linear history, do not allow the method " + names + ". Change `merge.method` in " + RulesFile + ", or the merge-method label."
	case queue.FaultNativeStack:
		return "it is in a native stack", "it is in one of GitHub's native stacks, which merge as a whole and cannot be retargeted. Unstack it: a pull request based on another's branch lands after that one."
	default:
		return "", ""
	}
}
