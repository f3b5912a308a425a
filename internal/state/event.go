package state

import (
	"fmt"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

// EventKind says what a webhook delivery announces.
type EventKind string

// The kinds of event. Their values are stored, so they must not change.
const (
	EventOpened       EventKind = "opened"
	EventPushed       EventKind = "pushed" // to a pull request's head
	EventRetargeted   EventKind = "retargeted"
	EventLabeled      EventKind = "labeled"
	EventUnlabeled    EventKind = "unlabeled"
	EventAutoMergeOn  EventKind = "auto_merge_on"
	EventAutoMergeOff EventKind = "auto_merge_off"
	EventDismissed    EventKind = "dismissed" // a review
	// EventPullChanged is anything else about a pull request, its reviews or its conversations.
	EventPullChanged EventKind = "pull_changed"
	EventCommented   EventKind = "commented" // a new comment in a pull request's conversation or diff
	EventReviewed    EventKind = "reviewed"
	// EventChecked is a commit status, a check run or a completed check suite. It names no pull
	// request, because GitHub's list is empty for forks: match it by Head.
	EventChecked      EventKind = "checked"
	EventBranchPushed EventKind = "branch_pushed"
	EventTagPushed    EventKind = "tag_pushed"
	EventIssueChanged EventKind = "issue_changed"
	// EventSettingsChanged is about protection, rulesets, collaborators or the repository itself.
	EventSettingsChanged EventKind = "settings_changed"
	// EventInstallationChanged has only Installation and Owner in its Repository.
	EventInstallationChanged EventKind = "installation_changed"
	// EventOrganizationChanged is our own word that the organization's rules have been stored anew.
	EventOrganizationChanged EventKind = "organization_changed"
)

// EventID identifies a stored event. Within a lane, later events have greater ids.
type EventID int64

// DeliveryID is GitHub's id for a delivery, which a redelivery repeats.
type DeliveryID string

// ReviewID identifies a review.
type ReviewID int64

// Event is what we keep of a webhook delivery. Fields that do not apply to its kind are zero.
type Event struct {
	Kind EventKind `json:"kind"`
	// Repository has no ID when the event concerns a whole account, as an organization's
	// ruleset does.
	Repository queue.Repository `json:"repository"`
	PR         queue.Number     `json:"pr,omitempty"`
	// Head is the pull request's head, the reviewed or checked commit, or a pushed branch's new
	// tip. It is empty for a comment and for a deleted branch.
	Head queue.SHA `json:"head,omitempty"`
	// Before is the head that a push to a pull request replaced.
	Before queue.SHA `json:"before,omitempty"`
	// Base is the pull request's base, or the pushed branch.
	Base  queue.Branch `json:"base,omitempty"`
	Actor queue.Login  `json:"actor,omitempty"`
	Bot   bool         `json:"bot,omitempty"` // whether Actor is one
	Label string       `json:"label,omitempty"`
	// Body is the text of a comment, a review or a new pull request's description.
	Body        string            `json:"body,omitempty"`
	Comment     queue.CommentID   `json:"comment,omitempty"`
	Review      ReviewID          `json:"review,omitempty"`
	ReviewState queue.ReviewState `json:"review_state,omitempty"`
	// Reviewer is whose review was dismissed.
	Reviewer queue.Login `json:"reviewer,omitempty"`
	// OnLine says that Comment is on a line of the diff. GitHub numbers those comments apart from
	// the conversation's, so ids of the two kinds cannot be compared.
	OnLine bool `json:"on_line,omitempty"`
	// Drafted is when such a comment was written, which may be long before its review was submitted.
	Drafted time.Time `json:"drafted,omitzero"`
	// Check is empty for a suite, and App is zero for a status.
	Check   string      `json:"check,omitempty"`
	App     queue.AppID `json:"app,omitempty"`
	Pending bool        `json:"pending,omitempty"`
	Passed  bool        `json:"passed,omitempty"`
	// At is by GitHub's clock: when the comment or review was published, or else when the pull
	// request was last updated.
	At time.Time `json:"at,omitzero"`
	// Title and Labels are those of an issue that is open.
	Title  string   `json:"title,omitempty"`
	Labels []string `json:"labels,omitempty"`
	// Excerpt says that the body has only some of a post's commands, and its delivery is still to come.
	Excerpt bool `json:"excerpt,omitempty"`
	// Shown is the freeze that the dashboard showed to whoever froze or unfroze there.
	Shown FreezeMark `json:"shown,omitempty"`

	// These come from the event's row in the inbox. Received is by our clock.
	ID       EventID    `json:"-"`
	Delivery DeliveryID `json:"-"`
	Received time.Time  `json:"-"`
	// MayFreeze says that it has a /freeze that has been neither obeyed nor refused.
	MayFreeze bool `json:"-"`
}

// Timestamp places the event among all that people have written.
func (e Event) Timestamp() Timestamp {
	return Timestamp{At: e.At, Comment: e.Comment, OnLine: e.OnLine}
}

// Key names the text that the event's commands were written in.
func (e Event) Key() string {
	switch {
	case e.Excerpt:
		return "excerpt-" + e.PostKey()
	case e.Comment != 0, e.Review != 0:
		return e.PostKey()
	case e.Kind == EventOpened:
		return "description"
	default:
		return fmt.Sprint("event-", e.ID)
	}
}

// PostKey names a comment or a review.
func (e Event) PostKey() string {
	switch {
	case e.Review != 0:
		return fmt.Sprint("review-", e.Review)
	case e.OnLine:
		return fmt.Sprint("line-comment-", e.Comment)
	default:
		return fmt.Sprint("comment-", e.Comment)
	}
}
