package message

import (
	"github.com/submit-queue/submit-queue/internal/releasenotes"
	"github.com/submit-queue/submit-queue/queue"
)

// Label is how one of our labels shows in a repository's list.
type Label struct{ Name, Color, Description string }

const (
	green  = "0e8a16"
	red    = "b60205"
	orange = "d93f0b"
	blue   = "c5def5"
)

// Labels gives the labels that a queue with these conditions uses.
func Labels(conditions queue.Gate) []Label {
	labels := []Label{
		{queue.LabelHold, red, "Kept out of the submit queue until /unhold"},
		{queue.LabelNeedsRebase, red, "Conflicts with its base branch"},
		{queue.LabelCritical, orange, "Goes first and alone in the submit queue"},
		{queue.LabelHigh, orange, "Goes ahead in the submit queue"},
		{queue.LabelAlone, blue, "Is tested and merged by itself, never in a batch"},
		{queue.LabelLow, blue, "Lets others go ahead in the submit queue"},
	}
	for _, name := range conditions.Required() {
		labels = append(labels, Label{name, green, "Needed to join the submit queue; a push takes it off"})
	}
	if admission := conditions.Rules.Admission; admission.ByReviews() {
		for _, name := range admission.Labels {
			labels = append(labels, Label{name, green, "Asks for the submit queue, once it has its reviews"})
		}
	}
	if conditions.Rules.ReleaseNotes {
		labels = append(labels,
			Label{releasenotes.LabelNote, blue, "Has a release note"},
			Label{releasenotes.LabelNone, blue, "Needs no release note"},
			Label{releasenotes.LabelActionRequired, orange, "Has a release note that users must act on"},
			Label{releasenotes.LabelNeeded, red, "Needs a release-note block, or /release-note-none"})
	}
	return labels
}
