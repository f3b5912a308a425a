package message

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/markdown"
	"github.com/submit-queue/submit-queue/internal/releasenotes"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// RefusedUnmerged follows a /revert of a pull request that has not merged.
const RefusedUnmerged = "had no effect, because this pull request has not merged. `/hold` keeps an open one from merging."

// RefusedRevertCancel follows a /revert whose whole reason is "cancel".
const RefusedRevertCancel = "had no effect. To withdraw a revert, close its pull request."

const (
	// PicksMarker starts the comment on picks, where it survives the clipping of a long comment.
	PicksMarker    = "<!-- submit-queue picks -->"
	maxListedFiles = 20
)

// PickTitle is the title of a pick's pull request.
func PickTitle(source state.PickSource, pick *state.Pick) string {
	if pick.Revert {
		return revertTitle(source)
	}
	return fmt.Sprintf("[%s] %s", pick.Branch, strings.TrimPrefix(source.Title, "["+string(source.Base)+"] "))
}

func revertTitle(source state.PickSource) string { return `Revert "` + source.Title + `"` }

// PickDescription copies nothing of the source's description but its release note, so it closes
// no issue twice.
func PickDescription(source state.PickSource, pick *state.Pick) string {
	what, note := "cherry-pick", source.Note
	if pick.Revert {
		what = "revert"
	}
	text := fmt.Sprintf("This is an automated %s of %s, which landed on %s as %s. @%s asked for it.",
		what, source.Number, Code(string(source.Base)), source.Landed.After, pick.By)
	if pick.Reason != "" {
		text += "\n\nReason: " + Code(pick.Reason)
	}
	block := markdown.Block("release-note", note)
	// What to tell users of a revert is for a person to say, unless they were told nothing.
	if note != "" && (!pick.Revert || releasenotes.Label(block) == releasenotes.LabelNone) {
		text += "\n\n" + block
	}
	return text
}

// finalTrailers matches a last paragraph of lines such as "Signed-off-by: …".
var finalTrailers = regexp.MustCompile(`\n(?:\n(?:[\w-]+: |\(cherry picked from commit ).*(?:\n .*)*)+$`)

// PickCommit is the message of a picked commit. It notes the source as "git cherry-pick -x" does.
func PickCommit(message string, from queue.SHA) string {
	message = strings.TrimSpace(queue.Defuse(message))
	if !finalTrailers.MatchString(message) {
		message += "\n"
	}
	return fmt.Sprintf("%s\n(cherry picked from commit %s)", message, from)
}

// RevertCommit is the message of the commit that undoes a source.
func RevertCommit(source state.PickSource, reason string) string {
	what := "commit " + string(source.Landed.After)
	if source.Landed.Method == config.MethodRebase {
		what = "commits " + revisions(source.Landed)
	}
	return queue.Defuse(fmt.Sprintf("%s\n\nThis reverts %s, from pull request %s.\n\n%s", revertTitle(source), what, source.Number, reason))
}

// PicksComment tells, on the source, where each of its picks stands.
func PicksComment(picks *state.Picks) string {
	items := make([]string, len(picks.Targets))
	for i, pick := range picks.Targets {
		items[i] = strings.ReplaceAll(pickHeading(pick)+pickStanding(picks.Source, pick), "\n", "\n  ")
	}
	return PicksMarker + "\n\n" + strings.Join(items, "\n")
}

func pickHeading(pick *state.Pick) string {
	what := "Cherry-pick to "
	if pick.Revert {
		what = "Revert on "
	}
	return "- **" + what + Code(string(pick.Branch)) + "**: "
}

// PickOutcome is the state of a pick that was opened or cancelled, and its pull request, if any.
type PickOutcome struct {
	State state.PickState
	PR    queue.Number
}

var pullNumber = regexp.MustCompile(`#(\d{1,9})`)

// PickOutcomeIn reads a pick's outcome back from a [PicksComment]. It is zero if there is none.
func PickOutcomeIn(comment string, pick *state.Pick) PickOutcome {
	_, rest, _ := strings.Cut(comment, "\n"+pickHeading(pick))
	said, _, _ := strings.Cut(rest, "\n")
	told := state.Pick{Branch: pick.Branch, Revert: pick.Revert}
	if match := pullNumber.FindStringSubmatch(said); match != nil {
		n, _ := strconv.Atoi(match[1]) // it is a few digits
		told.PR = queue.Number(n)
	}
	for _, told.State = range []state.PickState{state.PickOpen, state.PickLanded, state.PickClosed, state.PickCancelling, state.PickCancelled} {
		if said == pickStanding(state.PickSource{}, &told) {
			return PickOutcome{State: told.State, PR: told.PR}
		}
	}
	return PickOutcome{}
}

// pickStanding gives a pick's state, with the cause and the next step of one that came to nothing.
func pickStanding(source state.PickSource, pick *state.Pick) string {
	again := Code("/cherry-pick " + string(pick.Branch))
	if pick.Revert {
		again = Code("/revert")
	}
	switch pick.State {
	case state.PickWaiting:
		return pickWaiting(source, pick)
	case state.PickOpen:
		if pick.Cause != "" {
			return fmt.Sprintf("%s is open, and could not be closed: %s.", pick.PR, Code(pick.Cause))
		}
		return fmt.Sprintf("%s is open.", pick.PR)
	case state.PickLanded:
		return fmt.Sprintf("%s has merged.", pick.PR)
	case state.PickClosed:
		return fmt.Sprintf("%s was closed without merging. %s opens another.", pick.PR, again)
	case state.PickCancelling:
		return "being cancelled."
	case state.PickCancelled:
		if pick.PR != 0 {
			return fmt.Sprintf("cancelled, and %s is closed.", pick.PR)
		}
		return "cancelled."
	case state.PickConflict:
		return pickConflict(source, pick)
	case state.PickNeedless:
		if pick.Revert {
			return "nothing to undo: the branch no longer has this change."
		}
		return "nothing to pick: the branch has this change already."
	case state.PickNoBranch:
		return fmt.Sprintf("there is no such branch, @%s. Check the name, or create the branch and ask again.", pick.By)
	case state.PickOwnBase:
		return "that is this pull request's own base. Name another branch."
	case state.PickFailed:
		return fmt.Sprintf("it failed, @%s: %s. %s tries again.", pick.By, Code(pick.Cause), again)
	default:
		return "being prepared."
	}
}

// PickListed says where a pick stands, in a list of those that have not landed.
func PickListed(p *state.Pick) string {
	switch p.State {
	case state.PickWaiting:
		return "It waits for the original to merge."
	case state.PickOpen:
		return fmt.Sprintf("%s is open.", p.PR)
	case state.PickNoBranch:
		return "There is no such branch. Once it is cut, someone with write access can ask for the pick again."
	case state.PickClosed:
		return fmt.Sprintf("%s was closed without merging. Someone with write access can ask for the pick again, or cancel it.", p.PR)
	case state.PickCancelling:
		return "It is being cancelled."
	case state.PickConflict:
		return fmt.Sprintf("It conflicts in %s. The comment on the original has the commands to finish by hand.", Codes(p.Conflicts))
	case state.PickFailed:
		return fmt.Sprintf("It failed: %s. Someone with write access can ask for it again once that is mended.", Code(p.Cause))
	default:
		return "It is being prepared."
	}
}

func pickWaiting(source state.PickSource, pick *state.Pick) string {
	switch {
	case source.State == queue.PullClosed:
		return "not made, because this pull request was closed. Reopening it renews the request."
	case pick.Unborn:
		return "waits for this pull request to merge, but there is no such branch yet. Check the name, or create the branch before then."
	default:
		return "waits for this pull request to merge."
	}
}

func pickConflict(source state.PickSource, pick *state.Pick) string {
	var b strings.Builder
	fmt.Fprintf(&b, "it conflicts, @%s, so nothing was opened. The conflicts are in:\n", pick.By)
	for _, file := range pick.Conflicts[:min(len(pick.Conflicts), maxListedFiles)] {
		fmt.Fprintf(&b, "- %s\n", Code(file))
	}
	if more := len(pick.Conflicts) - maxListedFiles; more > 0 {
		fmt.Fprintf(&b, "- %d more files\n", more)
	}
	fmt.Fprintf(&b, "\nTo finish by hand, run these commands and open a pull request into %s. It will be linked here.\n\n", Code(string(pick.Branch)))
	return b.String() + markdown.Block("sh", pickByHand(source.Landed, pick))
}

func pickByHand(landed state.Landed, pick *state.Pick) string {
	verb, flag := "cherry-pick", "-x"
	if pick.Revert {
		verb, flag = "revert", "--no-edit"
	}
	return strings.Join([]string{
		"git fetch origin",
		"git switch --no-track -c " + shellWord(pick.HeadBranch) + " " + shellWord("origin/"+pick.Branch),
		"git " + verb + " " + flag + " " + revisions(landed),
		"# Resolve the conflicts and git add the files, then:",
		"git " + verb + " --continue",
		"git push -u origin HEAD",
	}, "\n")
}

// revisions names what landed as git's cherry-pick and revert want it.
func revisions(landed state.Landed) string {
	switch landed.Method {
	case config.MethodMerge:
		return "-m 1 " + string(landed.After)
	case config.MethodRebase:
		return string(landed.Before + ".." + landed.After)
	default:
		return string(landed.After)
	}
}

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

// shellWord quotes a branch's name, in which git allows most of what a shell would obey.
func shellWord(branch queue.Branch) string {
	if plainWord.MatchString(string(branch)) {
		return string(branch)
	}
	return "'" + strings.ReplaceAll(string(branch), "'", `'\''`) + "'"
}

// PickGivenUp is the cause of a pick or a revert that no retry brought further.
const PickGivenUp = "GitHub or git kept failing for an hour; the server's log has the errors"
