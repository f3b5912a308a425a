package message

import (
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/queue"
)

func (c Case) labelLack(b queue.Blocker) Reason {
	names := Codes(b.Names)
	switch b.Kind {
	case queue.BlockedMissingLabel:
		cause := "It needs " + theLabels(b.Names)
		if b.AnyOwner {
			cause += " from an owner of a changed file, or someone with write access"
		}
		return because("needs "+names, cause+"."+lapses[b.Lapse], c.orSelfApproval(b.Lapse, c.give(b))...)
	case queue.BlockedUnverified:
		if b.Lapse == queue.LapseBot {
			return because("needs "+names+" from a person", "A bot put on "+names+", which counts only if `commands.bots` in "+RulesFile+" lists it.", c.give(b))
		}
		return because("confirming "+names, "Nothing shows yet which head "+names+" was meant for. If that stays so, it comes off and must be given again.")
	case queue.BlockedSelfApproval:
		b.Names = c.Rules.Labels.Required
		return because("needs a reviewer's approval", "Only its author has approved it.", c.orSelfApproval(queue.LapseSelf, c.give(b))...)
	case queue.BlockedUncovered:
		return because("needs `approved` from its owners", "It needs `approved`: no approver named in OWNERS has approved "+names+"."+unreadableOwners(b),
			c.askOwners(b, c.give(queue.Blocker{Names: []string{queue.LabelApproved}}))...)
	case queue.BlockedLabel:
		return c.blockingLabels(b.Names)
	default:
		return Reason{}
	}
}

var lapses = map[queue.Lapse]string{
	queue.LapsePushed:     " A push ended the earlier approval, so the new head needs one.",
	queue.LapseRetargeted: " A new base ended the earlier approval, so someone must approve it again.",
	queue.LapseRewound:    " The branch was force-pushed and lost commits that this head has, so its diff grew: someone must review and approve it again.",
	queue.LapseDoubt:      " Nothing showed which head the earlier approval was for, so someone must approve it again.",
	queue.LapseSelf:       " Its author's own approval does not count.",
	queue.LapseAccess:     " The earlier approval was by someone without write access.",
	queue.LapseDequeued:   " It was dequeued.",
}

// give says who can give the labels that a blocker names: by a command if one does that, and else by hand.
func (c Case) give(b queue.Blocker) Remedy {
	labels, required := b.Names, c.Rules.Labels
	only := func(label string) bool { return len(labels) == 1 && strings.EqualFold(labels[0], label) }
	who := PartyReviewer
	if c.Rules.AllowSelfApproval || c.Rules.Admission.ByReviews() || required.Requires(queue.LabelLGTM) && !slices.ContainsFunc(labels, isLGTM) {
		who = PartyWriter
	}
	var r Remedy
	switch byCommand := !c.Rules.Admission.ByReviews() && !slices.ContainsFunc(labels, func(l string) bool { return !required.Requires(l) }); {
	case byCommand && only(queue.LabelLGTM) && switchedOn(c.Rules, "/lgtm"):
		r = canComment(who, "/lgtm", "")
	case byCommand && only(queue.LabelApproved) && switchedOn(c.Rules, "/approve"):
		r = canComment(who, "/approve", "")
	case byCommand && len(labels) == len(required.Required) && switchedOn(c.Rules, "/queue"):
		r = canComment(who, "/queue", "")
	case slices.ContainsFunc(labels, c.Pull.HasLabel):
		r = canLabel(who, ActionLabel, labels, "take off "+theLabels(labels)+" and add "+agree(len(labels), "it", "them")+" again")
	default:
		r = canLabel(who, ActionLabel, labels, "add "+theLabels(labels))
	}
	return r
}

func isLGTM(label string) bool { return strings.EqualFold(label, queue.LabelLGTM) }

func (c Case) orSelfApproval(lapse queue.Lapse, give Remedy) []Remedy {
	if lapse != queue.LapseSelf || c.Rules.AllowSelfApproval {
		return []Remedy{give}
	}
	return []Remedy{give, can(PartyAdmin, ActionRules, "set `allow_self_approval: true` in "+RulesFile+" if they maintain this repository alone, and then approve it again")}
}

// askOwners turns the way in which anyone would approve into one for the owners of the files.
func (c Case) askOwners(b queue.Blocker, approve Remedy) (remedies []Remedy) {
	deed := strings.TrimSuffix(strings.TrimPrefix(approve.Text, partyWords[approve.Who]+" can "), ".")
	unable := slices.DeleteFunc(slices.Clone(b.People), func(l queue.Login) bool { return !slices.Contains(c.Pull.Vetted.Unable, l) })
	switch {
	case len(unable) > 0:
		access := can(PartyAdmin, ActionSettings, "give access to "+Codes(unable)+", who cannot approve without it, and who must then "+deed)
		remedies = append(remedies, access, can(PartyAdmin, ActionRules, "instead name other approvers in OWNERS"))
	case len(b.People) > 0:
		approve.Who, approve.People, approve.Text = PartyOwner, b.People, "Ask "+Codes(b.People)+" to "+deed+ownerNeeds(b)
		remedies = append(remedies, approve)
	case b.Detail == "":
		remedies = append(remedies, approve)
	}
	if b.Detail != "" {
		remedies = append(remedies, can(PartyWriter, ActionRules, "repair that file in a pull request of its own"))
	}
	return remedies
}

func unreadableOwners(b queue.Blocker) (text string) {
	for problem := range strings.Lines(b.Detail) {
		text += " An OWNERS file is unreadable: " + Code(problem) + "."
	}
	return text
}

// blockingLabels offers no taking off of the label that asks for a release note, which would only come back.
func (c Case) blockingLabels(labels []string) Reason {
	brief, cause := "blocked by "+Codes(labels), "It is kept out of the queue by "+theLabels(labels)+"."
	others := slices.DeleteFunc(slices.Clone(labels), func(l string) bool { return c.Rules.ReleaseNotes && strings.EqualFold(l, queue.LabelNoteNeeded) })
	if len(others) > 0 {
		return because(brief, cause, canLabel(PartyWriter, ActionUnlabel, others, "take off "+Codes(others)))
	}
	remedies := []Remedy{can(PartyAuthorOrWriter, ActionEdit, "add a `release-note` block to its description")}
	if switchedOn(c.Rules, "/release-note-none") {
		remedies = append(remedies, canComment(PartyAuthorOrWriter, "/release-note-none", " if it needs no note"))
	}
	return because(brief, cause, remedies...)
}
