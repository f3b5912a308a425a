package message

import (
	"fmt"
	"slices"

	"github.com/submit-queue/submit-queue/internal/publish/naming"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// NotPublished words what keeps something from reaching a destination.
func NotPublished(d *state.Destination, p state.PublishProblem) Reason {
	r := destinationProblem(d, p)
	if p.Ref != "" {
		r = refProblem(d, p)
	}
	if r.Brief == "" {
		r = because(string(p.Kind), Code(string(p.Kind)))
	}
	return r.of(string(p.Kind), "")
}

func canEditEntry(deed string) Remedy { return can(PartyWriter, ActionRules, deed+" in "+RulesFile) }

func destinationProblem(d *state.Destination, p state.PublishProblem) Reason {
	to, unlist := Code(d.To), canEditEntry("take its entry out of `publish`")
	switch p.Kind {
	case state.PublishFault:
		text := "A call to GitHub or git failed, and is being tried again."
		if p.Detail != "" {
			text += " The last failure: " + Code(p.Detail) + "."
		}
		return because("GitHub or git is out of reach", text)
	case state.PublishOtherOwner:
		return because("it has another owner", "A destination must have the same owner as its source.", canEditEntry("correct `to`"))
	case state.PublishNoAccess:
		return because("the App cannot reach it", "It does not exist, or the App is not installed on it.",
			can(PartyOrganization, ActionSettings, "create "+to+" as an empty repository if there is none, and add it to the App's installation"))
	case state.PublishRenamed:
		return because("it was renamed or transferred", "It has another name now.", canEditEntry("put that under `to`"))
	case state.PublishArchived:
		return because("it is archived", to+" is archived.", can(PartyDestination, ActionSettings, "unarchive it"), unlist)
	case state.PublishNoConsent:
		return because("it has not consented", "It lacks the topic "+Code(p.Detail)+".",
			can(PartyDestination, ActionSettings, "add that, with "+Code("gh repo edit "+d.To+" --add-topic "+p.Detail)))
	case state.PublishWider:
		return because("more people can see it than the source", "More people can see "+to+" than the source.", can(PartyDestination, ActionSettings, "make it private"),
			canEditEntry("instead, if the folder and its commits' messages are meant for them, set `allow_public: true` on its entry"))
	case state.PublishCycle:
		return because("it would make a cycle", to+" is this repository, or may publish into it, directly or through others.",
			unlist, can(PartyAdmin, ActionSettings, "take the topic "+Code(p.Detail)+" off the repository that has it"))
	default:
		return Reason{}
	}
}

func refProblem(d *state.Destination, p state.PublishProblem) Reason {
	ref := Code(p.Ref)
	switch p.Kind {
	case state.PublishUnrelated:
		return because(ref+" has a history of its own", "None of its commits ends in the trailer "+Code(d.Trailer)+".",
			canEditEntry("name the key that it was published with, if any, under `trailer`"), goBack(d, p))
	case state.PublishDiverged:
		return because(ref+" has diverged", "It has commits that were not published from "+Code(d.Path)+
			", and no push is ever forced. What is wanted of them must first be brought into the source.", goBack(d, p))
	case state.PublishRewritten:
		return because("the source's "+ref+" was rewritten", "It no longer has "+Code(p.Detail)+", which was published last, and no push is ever forced.",
			can(PartyAdmin, ActionPush, "put that commit back"), goBack(d, p))
	case state.PublishRefused:
		return because("GitHub refuses "+ref, "The push was refused: "+Code(p.Detail)+".", can(PartyDestination, ActionSettings, "let the App bypass that, if it is a rule there"))
	case state.PublishWorkflows:
		return because("the App may not change workflows", ref+" changes `.github/workflows` there, and the App lacks the `workflows` write permission.", canGrantWorkflows)
	case state.PublishDryRun:
		return because("a dry run pushes nothing", "It would have put "+ref+" at "+Code(p.Commit.Short())+".", canEndDryRun)
	case state.PublishTagKept:
		return because("the tag "+ref+" differs", "The source's tag has other files, and a published tag is never moved.",
			can(PartyWriter, ActionPush, "release under a new name"), can(PartyDestination, ActionPush, "instead delete the tag there, if nobody has used it"))
	default:
		return Reason{}
	}
}

// goBack says how to put a destination's branch where publishing can go on from. A branch's name may
// hold what a shell would run, so no command has it.
func goBack(d *state.Destination, p state.PublishProblem) Remedy {
	if p.Commit != "" {
		return can(PartyDestination, ActionPush, fmt.Sprintf("force-push %s to %s of %s, and publishing goes on from there", Code(string(p.Commit)), Code(p.Ref), Code(d.To)))
	}
	flags := "`--path` " + Code(d.Path)
	if d.Trailer != naming.DefaultTrailer {
		flags += " and `--trailer` " + Code(d.Trailer)
	}
	return can(PartyDestination, ActionPush,
		fmt.Sprintf("replace it: run `submit-queue split` on the source's %s with %s, and force-push the commit that it prints to that branch of %s", Code(p.Ref), flags, Code(d.To)))
}

// NothingToPublish explains a destination that is up to date only for want of a branch or of the folder.
func NothingToPublish(d *state.Destination) (reasons []Reason) {
	if len(d.Branches) == 0 {
		return []Reason{because("no branch is listed", "No branch of the source fits its entry.", canEditEntry("correct its `branches`")).of("no_branch", "")}
	}
	if !slices.ContainsFunc(d.Branches, func(b state.PublishedBranch) bool { return b.Published != "" }) {
		return []Reason{noFolder("there is no such folder yet", "No listed branch has had a folder "+Code(d.Path)+".")}
	}
	for _, b := range d.Branches {
		if b.NoFolder && b.Published != "" {
			reasons = append(reasons, NoFolderToPublish(b.Branch, d.Path))
		}
	}
	return reasons
}

// NoFolderToPublish explains a listed branch whose tip lacks the folder.
func NoFolderToPublish(branch queue.Branch, path string) Reason {
	name := Code(string(branch))
	return noFolder(name+" has no such folder", "Nothing is published from "+name+" until it has a folder "+Code(path)+".")
}

func noFolder(brief, cause string) Reason {
	return because(brief, cause+" A path is from the repository's root, and its letter case matters.", canEditEntry("correct its `path`")).of("no_folder", "")
}
