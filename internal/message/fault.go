package message

import "github.com/submit-queue/submit-queue/queue"

func (c Case) fault(b queue.Blocker) Reason {
	for _, explain := range []func(queue.Blocker) Reason{rulesFault, c.runFault, protectionFault} {
		if r := explain(b); r.Brief != "" {
			r.Brief, r.Text = "set-up fault: "+r.Brief, "Set-up fault, which blames nobody: "+r.Text
			return r
		}
	}
	return Reason{}
}

func rulesFault(b queue.Blocker) Reason {
	names := Codes(b.Names)
	switch b.Kind {
	case queue.FaultNoQueue:
		if len(b.Names) == 0 {
			return because("this repository has no queue", "this repository no longer has a queue, and this check is not kept up.",
				can(PartyAdmin, ActionRules, "add "+RulesFile+", or list the repository in the organization's rules"))
		}
		return because("no queue on "+names, "the branch "+names+" has no queue.",
			can(PartyAdmin, ActionRules, "add it to `branches` in "+RulesFile), can(PartyAuthorOrWriter, ActionEdit, "change the base"))
	case queue.FaultNoRules:
		return because("the rules file is invalid", "no valid version of "+RulesFile+", or of the organization's rules, is known, so nothing can merge.",
			can(PartyAdmin, ActionRules, "mend it, and merge that by hand"))
	case queue.FaultNoChecks:
		return because("no checks are named", "no checks are named, so nothing can merge.",
			can(PartyAdmin, ActionRules, "add `checks: {queue: [NAME]}` to "+RulesFile+" on the default branch, and merge that by hand"),
			can(PartyAdmin, ActionSettings, "instead give the branch required checks"))
	case queue.FaultHeadNotStarted:
		return because("waiting for "+names+", which never started", names+" never started on its head.",
			can(PartyCI, ActionRerun, "start it: a fork's workflows may need approval"),
			can(PartyAdmin, ActionRules, "correct its name in "+RulesFile+" or, if it runs only on candidates, set `checks.pull_request`"))
	default:
		return Reason{}
	}
}

// runFault words the faults that make a run void.
func (c Case) runFault(b queue.Blocker) Reason {
	names := Codes(b.Names)
	mend := func(who Party, deed string) Remedy { return c.thenRetry(can(who, ActionSettings, deed)) }
	switch b.Kind {
	case queue.FaultNotStarted:
		return because(names+" never started", names+" never started on its candidate.",
			can(PartyAdmin, ActionRules, "correct its name in `checks.queue` or, if CI is only slow to report, raise `checks.start_timeout`"),
			mend(PartyAdmin, "make CI run on pushes to `submit-queue/**`, with no path filter"))
	case queue.FaultCancelled:
		return because(names+" was cancelled", names+" was cancelled on its candidate by someone else.",
			mend(PartyAdmin, "give each `submit-queue/**` branch its own concurrency group"))
	case queue.FaultSkipped:
		return because(names+" was skipped", names+" was skipped or neutral on its candidate, so it tested nothing.",
			mend(PartyAdmin, "make it run on pushes to `submit-queue/**`"))
	case queue.FaultUnfinished:
		return because("the run of "+names+" did not end",
			names+" passed on its candidate, but counts only once its whole workflow run has ended, and that took longer than `checks.timeout`.",
			mend(PartyAdmin, "move jobs that hang or wait for approval to another workflow"))
	case queue.FaultWorkflows:
		return because("the App may not change workflows", "it changes `.github/workflows`, and the App lacks the `workflows` write permission.",
			c.thenRetry(canGrantWorkflows))
	case queue.FaultRefused:
		return because("GitHub refuses the App", "GitHub refused the App: "+Code(b.Detail)+".",
			mend(PartyOperator, "run `submit-queue doctor`, which names the fix"))
	default:
		return Reason{}
	}
}

func protectionFault(b queue.Blocker) Reason {
	names := Codes(b.Names)
	switch b.Kind {
	case queue.FaultUnknownRule:
		return because("a rule cannot be evaluated", "the queue cannot evaluate "+names+", and never bypasses a rule of the branch.",
			can(PartyAdmin, ActionSettings, "change the rule, or merge by hand"))
	case queue.FaultBarred:
		return because("the App may not move the branch", names+" keeps the App from moving the branch.",
			can(PartyAdmin, ActionSettings, "remove that rule, or let the App bypass it"))
	case queue.FaultBypass:
		return because("the App may not push", "the branch requires pull requests, so `landing: fast-forward` needs the App on its bypass list.",
			can(PartyAdmin, ActionSettings, "add it there"), can(PartyAdmin, ActionRules, "instead set `landing: auto` in "+RulesFile))
	case queue.FaultUpToDate:
		return because("the branch must be up to date", "the branch requires pull requests to be up to date, and the merge API will not take a tested candidate instead.",
			can(PartyAdmin, ActionSettings, "switch that rule off, since the queue does its job, or let the App bypass it"), canUpdate)
	case queue.FaultSignatures:
		return because("its commits cannot be signed", "the branch requires signed commits, and GitHub signs only a merge or a squash made through its API.",
			can(PartyAdmin, ActionRules, "set one of those methods and `landing: auto` in "+RulesFile))
	case queue.FaultMethod:
		return because("the method "+names+" is not allowed",
			"the repository's settings or a rule of the branch, such as linear history, do not allow the method "+names+".",
			can(PartyAdmin, ActionRules, "change `merge.method` in "+RulesFile+", unless a label has chosen the method"),
			can(PartyWriter, ActionEdit, "give it the merge-method label of one that is allowed"))
	case queue.FaultNativeStack:
		return because("it is in a native stack", "it is in one of GitHub's native stacks, which merge as a whole and cannot be retargeted.",
			can(PartyWriter, ActionEdit, "unstack it: a pull request based on another's branch lands after that one"))
	default:
		return Reason{}
	}
}
