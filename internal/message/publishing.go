package message

import (
	"cmp"
	"fmt"

	"github.com/submit-queue/submit-queue/internal/publish/naming"
	"github.com/submit-queue/submit-queue/internal/state"
)

// NotPublished words what keeps something from reaching a destination, and the remedy.
func NotPublished(d *state.Destination, p state.PublishProblem) Reason {
	brief, text := destinationProblem(d, p)
	if p.Ref != "" {
		brief, text = refProblem(d, p)
	}
	return Reason{Kind: string(p.Kind), Brief: cmp.Or(brief, string(p.Kind)), Text: cmp.Or(text, Code(string(p.Kind)))}
}

func destinationProblem(d *state.Destination, p state.PublishProblem) (brief, text string) {
	to := Code(d.To)
	switch p.Kind {
	case state.PublishFault:
		text = "A call to GitHub or git failed, and is being tried again."
		if p.Detail != "" {
			text += " The last failure: " + Code(p.Detail) + "."
		}
		return "GitHub or git is out of reach", text
	case state.PublishOtherOwner:
		return "it has another owner", "A destination must have the same owner as its source. Correct `to` in " + RulesFile + "."
	case state.PublishNoAccess:
		return "the App cannot reach it", "Create " + to + " as an empty repository if there is none, and add it to the App's installation."
	case state.PublishRenamed:
		return "it was renamed or transferred", "Put its present name under `to` in " + RulesFile + "."
	case state.PublishArchived:
		return "it is archived", "Unarchive " + to + ", or take its entry out of `publish` in " + RulesFile + "."
	case state.PublishNoConsent:
		return "it has not consented", "Someone who maintains it must give it the topic " + Code(p.Detail) + ": " +
			Code("gh repo edit "+d.To+" --add-topic "+p.Detail) + "."
	case state.PublishWider:
		return "more people can see it than the source", "Make " + to + " private or, if the folder and its commits' messages are meant for them, set `allow_public: true` on its entry in " + RulesFile + "."
	case state.PublishCycle:
		return "it would make a cycle", to + " is this repository, or may publish into it, directly or through others. Take its entry out of `publish` in " +
			RulesFile + ", or the topic " + Code(p.Detail) + " off the repository that has it."
	default:
		return "", ""
	}
}

func refProblem(d *state.Destination, p state.PublishProblem) (brief, text string) {
	ref := Code(p.Ref)
	switch p.Kind {
	case state.PublishUnrelated:
		return ref + " has a history of its own", "None of its commits ends in the trailer " + Code(d.Trailer) +
			". If it was published with another key, name that under `trailer` in " + RulesFile + ". Otherwise " + goBack(d, p)
	case state.PublishDiverged:
		return ref + " has diverged", "It has commits that were not published from " + Code(d.Path) +
			", and no push is ever forced. Bring what you want of them into the source. Then " + goBack(d, p)
	case state.PublishRewritten:
		return "the source's " + ref + " was rewritten", "It no longer has the commit that was last published, and no push is ever forced. Put that commit back, or " + goBack(d, p)
	case state.PublishRefused:
		return "GitHub refuses " + ref, "The push was refused: " + Code(p.Detail) + ". If that is a rule of " + Code(d.To) + ", let the App bypass it."
	case state.PublishWorkflows:
		return "the App may not change workflows", ref + " changes `.github/workflows` there, and the App lacks the `workflows` write permission. Grant that in the App's settings and accept it on the installation."
	case state.PublishDryRun:
		return "a dry run pushes nothing", "It would have put " + ref + " at " + Code(p.Commit.Short()) + "."
	case state.PublishTagKept:
		return "the tag " + ref + " differs", "The source's tag has other files, and a published tag is never moved. Release under a new name or, if nobody has used this one, delete it in " + Code(d.To) + "."
	default:
		return "", ""
	}
}

// goBack says how to put a destination's branch where publishing can go on from. A branch's name may
// hold what a shell would run, so no command has it.
func goBack(d *state.Destination, p state.PublishProblem) string {
	if p.Commit != "" {
		return fmt.Sprintf("force-push %s to %s of %s, and publishing goes on from there.", Code(string(p.Commit)), Code(p.Ref), Code(d.To))
	}
	flags := "`--path` " + Code(d.Path)
	if d.Trailer != naming.DefaultTrailer {
		flags += " and `--trailer` " + Code(d.Trailer)
	}
	return fmt.Sprintf("replace it: run `submit-queue split` on the source's %s with %s, and force-push the commit that it prints to that branch of %s.", Code(p.Ref), flags, Code(d.To))
}

// NothingToPublish explains a destination that is up to date and has got nothing.
func NothingToPublish(d *state.Destination) Reason {
	if len(d.Branches) == 0 {
		return Reason{Kind: "no_branch", Brief: "no branch is listed", Text: "No branch of the source fits `branches` in its entry in " + RulesFile + "."}
	}
	return Reason{
		Kind: "no_folder", Brief: "there is no such folder yet",
		Text: "No listed branch has had a folder " + Code(d.Path) + ". A path is from the repository's root, and its letter case matters.",
	}
}
