package queue

// BlockerKind is a reason that a pull request is not in the queue.
type BlockerKind string

// What the pull request itself lacks. The comments say which fields of Blocker are set.
const (
	BlockedDraft        BlockerKind = "draft"
	BlockedWIP          BlockerKind = "work_in_progress"
	BlockedMissingLabel BlockerKind = "missing_label"  // Names; Lapse
	BlockedUnverified   BlockerKind = "unbound_label"  // Names: on, but not yet bound to this head
	BlockedSelfApproval BlockerKind = "self_approval"  //
	BlockedUncovered    BlockerKind = "uncovered"      // Names: files; People; Detail
	BlockedLabel        BlockerKind = "blocking_label" // Names
	BlockedHold         BlockerKind = "hold"           // People; Detail
	BlockedMilestone    BlockerKind = "milestone"      // Names: those accepted
	BlockedCheckPending BlockerKind = "check_pending"  // Names
	BlockedCheckOverdue BlockerKind = "check_overdue"  // Names
	BlockedCheckFailed  BlockerKind = "check_failed"   // Names; URL
	BlockedConflict     BlockerKind = "conflict"       // Names: files; PRs: those whose commits it repeats
	BlockedRulesFile    BlockerKind = "invalid_rules"  // Detail
	BlockedOwnersFile   BlockerKind = "invalid_owners" // Detail
	BlockedContained    BlockerKind = "already_in_branch"
	BlockedUnread       BlockerKind = "head_unread"
)

// What it lacks where reviews admit.
const (
	BlockedUnreviewed   BlockerKind = "missing_review"  // Count: how many more; People: whose reviews do not count; Lapse
	BlockedUnowned      BlockerKind = "missing_owner"   // as BlockedUncovered
	BlockedUnrequested  BlockerKind = "missing_request" // Names: the labels that ask; Detail: set if auto-merge does; Lapse
	BlockedNotAutomatic BlockerKind = "not_automatic"   // People: other pushers; Names: files that are not listed
)

// What the branch's rules ask for.
const (
	BlockedReviews          BlockerKind = "reviews"           // Count: how many more
	BlockedChangesRequested BlockerKind = "changes_requested" // People
	BlockedLastPush         BlockerKind = "last_push_review"
	BlockedDecision         BlockerKind = "review_decision"
	BlockedCodeOwners       BlockerKind = "code_owners"
	BlockedConversations    BlockerKind = "conversations"    // Count
	BlockedUnsigned         BlockerKind = "unsigned"         // Names: commits
	BlockedOverride         BlockerKind = "override_refused" // Names: overridden checks that it requires of the head
	BlockedMethods          BlockerKind = "method_labels"    // Names: the labels that disagree
)

// What it waits for in other pull requests. Each sets PRs.
const (
	BlockedParent         BlockerKind = "stacked"
	BlockedDependency     BlockerKind = "dependency"
	BlockedDeadDependency BlockerKind = "dead_dependency" // or Names, for what is no pull request here
	BlockedCycle          BlockerKind = "dependency_cycle"
	BlockedRival          BlockerKind = "conflicts_with_queued"
	BlockedContains       BlockerKind = "contains_other"
)

// Why a head was ejected.
const (
	EjectedFailed  BlockerKind = "ejected_failed"  // Names: the check; URL; PRs: the clash
	EjectedRefused BlockerKind = "ejected_refused" // Detail: GitHub's words
	EjectedMethod  BlockerKind = "ejected_method"  // Names: the files in which its commits do not replay
	// In these, Names are the files in which it would not land as its diff shows.
	EjectedRebase     BlockerKind = "ejected_rebase"
	EjectedCrissCross BlockerKind = "ejected_criss_cross"
	EjectedRenames    BlockerKind = "ejected_renames"
)

// Faults of the set-up, which blame nobody.
const (
	FaultNoQueue        BlockerKind = "no_queue" // Names: the branch
	FaultNoRules        BlockerKind = "no_rules"
	FaultNoChecks       BlockerKind = "no_checks"
	FaultNotStarted     BlockerKind = "check_not_started"      // Names
	FaultHeadNotStarted BlockerKind = "head_check_not_started" // Names
	FaultCancelled      BlockerKind = "check_cancelled"        // Names; URL
	FaultSkipped        BlockerKind = "check_skipped"          // Names; URL
	FaultUnfinished     BlockerKind = "run_unfinished"         // Names; URL
	FaultWorkflows      BlockerKind = "workflows_permission"
	FaultRefused        BlockerKind = "branch_refused" // Detail: GitHub's words
	FaultUnknownRule    BlockerKind = "unknown_rule"   // Names
	FaultBarred         BlockerKind = "barred"         // Names
	FaultBypass         BlockerKind = "needs_bypass"
	FaultUpToDate       BlockerKind = "up_to_date"
	FaultSignatures     BlockerKind = "cannot_sign"
	FaultMethod         BlockerKind = "method_forbidden" // Names: the method
	FaultNativeStack    BlockerKind = "native_stack"
)

// Blocker gives the ejection as the reason that keeps its head out.
func (e Ejection) Blocker() Blocker {
	b := Blocker{Kind: EjectedFailed}
	if len(e.Runs) > 0 {
		last := e.Runs[len(e.Runs)-1].Failure
		b.Names, b.URL = []string{last.Name}, last.URL
	}
	if e.Clash != 0 {
		b.PRs = []Number{e.Clash}
	}
	return b
}

// Blocker is one reason, with its particulars. The same value feeds checks, replies and pages.
type Blocker struct {
	Kind   BlockerKind `json:"kind"`
	Names  []string    `json:"names,omitempty"`
	People []Login     `json:"people,omitempty"`
	PRs    []Number    `json:"prs,omitempty"`
	Count  int         `json:"count,omitempty"`
	Lapse  Lapse       `json:"lapse,omitempty"`
	Detail string      `json:"detail,omitempty"`
	URL    string      `json:"url,omitempty"`
	// AnyOwner says that an owner without write access could give what is missing.
	AnyOwner bool `json:"any_owner,omitempty"`
}
