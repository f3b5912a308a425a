package queue

import (
	"slices"
	"strings"
	"time"
)

// PullState says whether a pull request is open and, if not, how it ended.
type PullState string

// The states of a pull request on GitHub.
const (
	PullOpen   PullState = "open"
	PullClosed PullState = "closed"
	PullMerged PullState = "merged"
)

// PullRequest is what GitHub says about a pull request. Its times are by GitHub's clock.
type PullRequest struct {
	Number      Number    `json:"number"`
	State       PullState `json:"state"`
	Title       string    `json:"title"`
	Body        string    `json:"body,omitempty"`
	URL         string    `json:"url"`
	Author      Login     `json:"author"`
	Head        SHA       `json:"head"`
	HeadBranch  Branch    `json:"head_branch"`
	HeadOwner   Login     `json:"head_owner"`
	Base        Branch    `json:"base"`
	Fork        bool      `json:"fork,omitempty"`
	Draft       bool      `json:"draft,omitempty"`
	NativeStack bool      `json:"native_stack,omitempty"` // a member of one of GitHub's own stacks
	Labels      []string  `json:"labels,omitempty"`
	Milestone   string    `json:"milestone,omitempty"`
	AutoMergeBy Login     `json:"auto_merge_by,omitempty"` // empty while GitHub's auto-merge is off
	MergeCommit SHA       `json:"merge_commit,omitempty"`  // empty until it has merged
	MergedBy    Login     `json:"merged_by,omitempty"`     // the same; GitHub's lists leave it out
	CreatedAt   time.Time `json:"created_at"`
	UpdatedAt   time.Time `json:"updated_at"`
}

// HasLabel reports whether the pull request carries the label, in any letter case.
func (p PullRequest) HasLabel(name string) bool {
	return slices.ContainsFunc(p.Labels, func(l string) bool { return strings.EqualFold(l, name) })
}

// ReviewState is the verdict of a GitHub review.
type ReviewState string

// The verdicts of a submitted review.
const (
	ReviewApproved         ReviewState = "approved"
	ReviewChangesRequested ReviewState = "changes_requested"
	ReviewCommented        ReviewState = "commented"
	ReviewDismissed        ReviewState = "dismissed"
)

// Review is a submitted GitHub review.
type Review struct {
	By    Login       `json:"by"`
	State ReviewState `json:"state"`
	Head  SHA         `json:"head"` // the commit that was reviewed
	At    time.Time   `json:"at"`
}

// Role is a person's access to a repository. A greater role includes the lesser ones.
type Role int

// GitHub's roles.
const (
	RoleNone Role = iota
	RoleRead
	RoleTriage
	RoleWrite
	RoleMaintain
	RoleAdmin
)

// ActivityKind names something that happened to a pull request.
type ActivityKind string

// The kinds of activity that bear on an approval or a request.
const (
	ActivityLabeled      ActivityKind = "labeled"
	ActivityUnlabeled    ActivityKind = "unlabeled"
	ActivityForcePushed  ActivityKind = "force_pushed"
	ActivityRetargeted   ActivityKind = "retargeted"
	ActivityAutoMergeOn  ActivityKind = "auto_merge_on"
	ActivityAutoMergeOff ActivityKind = "auto_merge_off"
)

// Activity is one line of the log that GitHub keeps for a pull request.
// Ordinary pushes leave no line in it.
type Activity struct {
	Kind  ActivityKind
	By    Login
	Label string
	At    time.Time
}
