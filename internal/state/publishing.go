package state

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/queue"
)

const (
	// A fault may pass at once, whereas a stop waits for a person.
	firstPauseAfterFault = 250 * time.Millisecond
	firstPauseAfterStop  = 2 * time.Second
	// currentPeriods is how many resync periods a destination that is up to date goes without a visit.
	currentPeriods = 10
)

// Publishing is how a repository's publications last stood. It says when to visit a destination and
// what to show, but never what to push: that is read from the destination.
type Publishing struct {
	Destinations []*Destination `json:"destinations,omitempty"`
}

// Destination is a repository that a folder is published to.
type Destination struct {
	To      string `json:"to"`
	Path    string `json:"path"`
	Trailer string `json:"trailer"`
	// Goal is a digest of the rule, and of the source's branches and tags that it covers.
	Goal string `json:"goal,omitempty"`
	// Behind is since when the source has had something that no visit has finished with, or zero.
	Behind time.Time `json:"behind,omitzero"`
	// Pushed is when something was last published.
	Pushed   time.Time         `json:"pushed,omitzero"`
	Branches []PublishedBranch `json:"branches,omitempty"`
	// Problems are those that the last visit met, and Failures counts the visits in a row that fell short.
	Problems []PublishProblem `json:"problems,omitempty"`
	Failures int              `json:"failures,omitempty"`
	// Next is when to visit it. The zero time is at once.
	Next time.Time `json:"next,omitzero"`
}

// PublishedBranch pairs a tip of the source with the destination's commit that stands for it. That is
// empty if the branch has never had the folder.
type PublishedBranch struct {
	Branch    queue.Branch `json:"branch"`
	Source    queue.SHA    `json:"source"`
	Published queue.SHA    `json:"published,omitempty"`
	// NoFolder says that the source's tip lacks the folder.
	NoFolder bool `json:"no_folder,omitempty"`
}

// PublishProblemKind says why something is not published.
type PublishProblemKind string

// The kinds of problem. Their values are stored, so they must not change.
const (
	// These concern a whole destination.
	PublishFault      PublishProblemKind = "fault" // it may pass by itself
	PublishOtherOwner PublishProblemKind = "other_owner"
	PublishNoAccess   PublishProblemKind = "no_access"
	PublishRenamed    PublishProblemKind = "renamed"
	PublishArchived   PublishProblemKind = "archived"
	PublishNoConsent  PublishProblemKind = "no_consent"
	PublishWider      PublishProblemKind = "wider_audience"
	PublishCycle      PublishProblemKind = "cycle"
	// These concern one branch or tag.
	PublishUnrelated PublishProblemKind = "unrelated"
	PublishDiverged  PublishProblemKind = "diverged"
	PublishRewritten PublishProblemKind = "rewritten"
	PublishRefused   PublishProblemKind = "refused"
	PublishWorkflows PublishProblemKind = "workflows"
	PublishDryRun    PublishProblemKind = "dry_run"
	PublishTagKept   PublishProblemKind = "tag_kept" // the only one that leaves nothing undone
)

// PublishProblem is one reason why something is not published.
type PublishProblem struct {
	Kind PublishProblemKind `json:"kind"`
	// Ref is the branch or the tag, if it concerns only one.
	Ref string `json:"ref,omitempty"`
	// Commit is the one to which the destination's branch must go back, or that a dry run would push.
	Commit queue.SHA `json:"commit,omitempty"`
	// Detail is a topic, the commit that the source has lost, or the words of GitHub or git.
	Detail string `json:"detail,omitempty"`
}

func (p *PublishProblem) Error() string {
	return strings.Join(strings.Fields(fmt.Sprint(p.Kind, " ", p.Ref, " ", p.Commit, " ", p.Detail)), " ")
}

// PublishState sums up a destination.
type PublishState string

// The states of a destination.
const (
	PublishCurrent  PublishState = "current"
	PublishBehind   PublishState = "behind"
	PublishRetrying PublishState = "retrying" // after a fault
	PublishStopped  PublishState = "stopped"  // in whole or in part, until a person acts
)

// State sums it up.
func (d *Destination) State() PublishState {
	state := PublishCurrent
	if d.Goal == "" || !d.Behind.IsZero() {
		state = PublishBehind
	}
	for _, problem := range d.Problems {
		switch problem.Kind {
		case PublishTagKept:
		case PublishFault:
			state = PublishRetrying
		default:
			return PublishStopped
		}
	}
	return state
}

// Of returns the record of a rule's destination, which is blank if that has none yet.
func (p *Publishing) Of(rule config.Publication) *Destination {
	for _, d := range p.Destinations {
		if d.To == rule.To && d.Path == rule.Path && d.Trailer == rule.Trailer {
			return d
		}
	}
	return &Destination{To: rule.To, Path: rule.Path, Trailer: rule.Trailer}
}

// Aim takes in what the source has had since a time. A new goal is due at once.
func (d *Destination) Aim(goal string, since time.Time) {
	if goal == d.Goal {
		return
	}
	d.Goal, d.Next = goal, time.Time{}
	if d.Behind.IsZero() {
		d.Behind = since
	}
}

// Visit is what came of one attempt to bring a destination up to a goal.
type Visit struct {
	Goal         string
	Began, Ended time.Time
	Pushed       bool
	Branches     []PublishedBranch
	Problems     []PublishProblem
	// NotBefore is set if GitHub's rate limits cut it short.
	NotBefore time.Time
}

// Note takes in a visit, and sets the time of the next. Period is that of the resync.
func (d *Destination) Note(v Visit, period time.Duration) {
	d.Branches, d.Problems = v.Branches, v.Problems
	if v.Pushed {
		d.Pushed = v.Ended
	}
	backOff := func(first time.Duration) {
		d.Next = v.Ended.Add(min(first<<min(d.Failures, 20), period))
		d.Failures++
	}
	switch d.State() {
	case PublishRetrying:
		backOff(firstPauseAfterFault)
	case PublishStopped:
		backOff(firstPauseAfterStop)
	default:
		d.Behind, d.Failures, d.Next = time.Time{}, 0, v.Ended.Add(currentPeriods*period)
	}
	if v.Goal != d.Goal { // the source moved on meanwhile
		d.Next = time.Time{}
		if d.Behind.IsZero() {
			d.Behind = v.Began
		}
	}
	d.Next = slices.MaxFunc([]time.Time{d.Next, v.NotBefore}, time.Time.Compare)
}

// publishNews is what a pass over the queues has to tell the publishing lane.
type publishNews struct {
	// told is where the tips and the rules were when it was last told.
	told   string
	pushed bool
}

// NotePush says that a delivery has told of a move of a branch or a tag.
func (r *Repo) NotePush() { r.news.pushed = true }

// HasPublishNews reports whether anything that the rules may publish has moved since [Repo.ToldPublishNews].
func (r *Repo) HasPublishNews() bool {
	return (r.news.pushed || r.news.told != r.tips()) && len(r.rules.Publications()) > 0
}

// ToldPublishNews says that the publishing lane knows of every move so far.
func (r *Repo) ToldPublishNews() { r.news = publishNews{told: r.tips()} }

func (r *Repo) tips() string {
	var all strings.Builder
	all.WriteString(string(r.Ledger.Rules.Commit))
	for _, q := range r.Queues {
		all.WriteString(string(q.Tip))
	}
	return all.String()
}
