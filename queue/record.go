package queue

import "strings"

// Record is all that bears on whether one pull request may merge: what GitHub and git say
// about it, and what people have asked of the queue.
type Record struct {
	PullRequest

	// Unreadable says that GitHub keeps failing to answer for it.
	Unreadable bool     `json:"unreadable,omitempty"`
	Change     Change   `json:"change,omitzero"`
	Checks     []Check  `json:"checks,omitempty"`  // on the head
	Reviews    []Review `json:"reviews,omitempty"` // by people with write access, oldest first
	Vetting    Vetting  `json:"vetting,omitzero"`
	// Coverage is nil unless the branch has OWNERS files.
	Coverage *Coverage `json:"coverage,omitempty"`
	// Parent is the open pull request whose branch this one is based on.
	Parent Number `json:"parent,omitempty"`
	// Dependencies holds the state of each pull request that the description depends on.
	// One that does not exist has the empty state.
	Dependencies map[Number]PullState `json:"dependencies,omitempty"`

	Approvals Approvals `json:"approvals,omitempty"`
	// Lapse says why the required labels were last taken off.
	Lapse Lapse `json:"lapse,omitempty"`

	Request *Request `json:"request,omitempty"`
	// RequestLapse says why the last request ended, or did not count.
	RequestLapse Lapse `json:"request_lapse,omitempty"`
	// Dequeued overrides an automatic request and a bot's, until a person asks again.
	Dequeued bool `json:"dequeued,omitempty"`
	// Pushers are read only where admission.automatic lists the author.
	Pushers Pushers `json:"pushers,omitzero"`

	Overrides []Override `json:"overrides,omitempty"`

	Hold *Hold `json:"hold,omitempty"`
	// CriticalBy is the role of the person who marked it as a critical fix.
	CriticalBy Role `json:"critical_by,omitempty"`
	// Ejected keeps this head out until a push, a fresh approval or a retry.
	Ejected *Blocker `json:"ejected,omitempty"`
	// Fault is a set-up fault that this head ran into. It blames nobody.
	Fault *Blocker `json:"fault,omitempty"`
	// Rivals are the queued heads that this one conflicts with.
	Rivals []Member `json:"rivals,omitempty"`
}

// Member names the pull request's present head.
func (r *Record) Member() Member { return Member{PR: r.Number, Head: r.Head} }

// Change is what a head would bring to a tip of its branch.
type Change struct {
	Head SHA `json:"head"`
	Tip  SHA `json:"tip"`
	// Commits are those of the head that the tip lacks, oldest first.
	Commits []SHA `json:"commits,omitempty"`
	// Files has both sides of a rename.
	Files     []string `json:"files,omitempty"`
	Conflicts []string `json:"conflicts,omitempty"`
	Unrelated bool     `json:"unrelated,omitempty"` // it shares no history with the branch
	Behind    bool     `json:"behind,omitempty"`    // the tip has commits that it lacks
	// Repeats are the pull requests whose commits it still has, though they landed squashed or
	// rebased. It is set when they are the cause of the conflicts.
	Repeats []Number `json:"repeats,omitempty"`
	// RulesError is what would be wrong with the rules file after the merge.
	RulesError string `json:"rules_error,omitempty"`
	// OwnersError is what the merge would make wrong with an OWNERS or OWNERS_ALIASES file.
	OwnersError string `json:"owners_error,omitempty"`
}

// Conflicted reports whether git cannot merge the head into the tip.
func (c Change) Conflicted() bool { return c.Unrelated || len(c.Conflicts) > 0 }

// Vetting holds what only GitHub can tell about the branch's rules. Each part is read only where
// a rule asks for it.
type Vetting struct {
	// Decision is GitHub's own verdict on the reviews, or empty when it gives none.
	Decision   ReviewDecision `json:"decision,omitempty"`
	Unresolved int            `json:"unresolved,omitempty"` // conversations
	Unsigned   []SHA          `json:"unsigned,omitempty"`
}

// ReviewDecision is GitHub's verdict on all of a pull request's reviews.
type ReviewDecision string

// The verdicts.
const (
	DecisionApproved ReviewDecision = "approved"
	DecisionWanting  ReviewDecision = "wanting"
)

// Coverage is how far the approvers cover the changed files under the branch's OWNERS.
type Coverage struct {
	Uncovered []string `json:"uncovered,omitempty"`
	Suggested []Login  `json:"suggested,omitempty"`
	Problems  []string `json:"problems,omitempty"`
}

func (c *Coverage) blocker(kind BlockerKind, anyOwner bool) Blocker {
	return Blocker{Kind: kind, Names: c.Uncovered, People: c.Suggested, Detail: strings.Join(c.Problems, "\n"), AnyOwner: anyOwner}
}

// Hold records who put a pull request on hold.
type Hold struct {
	By     Login  `json:"by"`
	Reason string `json:"reason,omitempty"`
	Writer bool   `json:"writer,omitempty"`
}
