package message

import (
	"slices"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/queue"
)

func (c Case) ejection(b queue.Blocker) Reason {
	files := Codes(b.Names)
	switch b.Kind {
	case queue.EjectedFailed:
		return c.failure(b)
	case queue.EjectedRefused:
		return because("GitHub refused the merge", "GitHub refused to merge it: "+Code(b.Detail)+".", c.thenRetry(can(PartyAdmin, ActionSettings, "mend that")))
	case queue.EjectedMethod:
		return because("it cannot be rebased", "It merges cleanly, but a rebase of its commits one by one conflicts in "+files+".", c.rebaseOrNot()...)
	case queue.EjectedRebase:
		cause := "A rebase would not land what its diff shows"
		if files != "" {
			cause += " in " + files
		}
		return because("it cannot be rebased", cause+", since it replays each commit alone and leaves out any merge commits.", c.rebaseOrNot()...)
	case queue.EjectedCrissCross:
		return because("its diff is ambiguous", "It has more than one merge base with the branch, so its diff may not show what it changes in "+files+".", canUpdate)
	case queue.EjectedRenames:
		return because("GitHub cannot merge it", "It lands through GitHub's merge, which does not follow renames and would conflict in "+files+".", canUpdate)
	default:
		return Reason{}
	}
}

func (c Case) failure(b queue.Blocker) Reason {
	brief := Codes(b.Names) + " failed"
	if c.Pull.TimedOut() {
		brief = Codes(b.Names) + " timed out"
	}
	cause := brief + " when it was tested with the branch, which had passed its last run without it."
	if len(b.PRs) > 0 {
		cause += " It clashes with " + numbers(b.PRs) + ": each passes without the other."
	}
	remedies := []Remedy{can(PartyAuthor, ActionPush, "push a fix")}
	// Without an approval /retry is refused, and the next approval lifts the ejection anyway.
	if retry := c.retry(); retry != "" && c.Pull.HasApproval() {
		remedies = append(remedies, canComment(PartyAuthorOrWriter, retry, " to test this head again"))
	}
	return because(brief, cause, remedies...)
}

// Failed says how a check ended its run. One that is still pending has timed out.
func Failed(check queue.Check) string {
	if check.State == queue.CheckPending {
		return "timed out"
	}
	return "failed"
}

func (c Case) rebaseOrNot() []Remedy {
	remedies := []Remedy{can(PartyAuthor, ActionPush, "rebase it and push")}
	if !slices.Contains(c.Protection.Forbidden, config.MethodSquash) {
		label := []string{"queue/merge-method-squash"}
		remedies = append(remedies, c.thenRetry(canLabel(PartyWriter, ActionLabel, label, "choose another method, with "+theLabels(label)+" in place of any other of its kind")))
	}
	return remedies
}

// retry gives the command that lifts an ejection or a suspension, or "" if the rules leave none on.
func (c Case) retry() string {
	for _, command := range []string{"/retry", "/retest"} {
		if switchedOn(c.Rules, command) {
			return command
		}
	}
	return ""
}

// thenRetry adds to a remedy what gives the head its next run. A head that is neither ejected nor
// suspended gets one unasked.
func (c Case) thenRetry(r Remedy) Remedy {
	const asker = "its author or someone with write access"
	switch retry, suspended := c.retry(), c.Pull.Fault != nil; {
	case c.Try:
		r.Then, r.Text = "/try", r.Text+" Then someone with write access can comment `/try` again."
	case suspended && retry == "":
		r.Text += " It runs again within an hour."
	case suspended:
		r.Then, r.Text = retry, r.Text+" It runs again within an hour, or at once if "+asker+" comments "+Code(retry)+"."
	case c.Pull.Ejected == nil:
	case retry == "":
		r.Text += " Then a reviewer must approve it afresh."
	default:
		r.Then, r.Text = retry, r.Text+" Then "+asker+" can comment "+Code(retry)+"."
	}
	return r
}
