// Package config holds the server's settings and the rules that each repository writes.
package config

import (
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/internal/wildcard"
)

// Method is how a pull request's commits join the branch.
type Method string

// GitHub's merge methods.
const (
	MethodMerge  Method = "merge"
	MethodSquash Method = "squash"
	MethodRebase Method = "rebase"
)

// Landing is how the branch is moved.
type Landing string

// The ways to land.
const (
	LandingAuto        Landing = "auto"
	LandingFastForward Landing = "fast-forward"
	LandingAPI         Landing = "api"
)

// Rules are what holds on one branch, with every default filled in.
type Rules struct {
	Admission Admission `yaml:"admission"`
	Labels    Labels    `yaml:"labels"`
	Owners    Owners    `yaml:"owners"`
	// AllowSelfApproval lets authors with write access queue their own pull requests.
	AllowSelfApproval bool   `yaml:"allow_self_approval"`
	Checks            Checks `yaml:"checks"`
	// Slots is how many candidates may be in CI at once.
	Slots int `yaml:"slots"`
	// MaxBatch is how many pull requests one candidate may add to its parent.
	MaxBatch    int         `yaml:"max_batch"`
	Merge       Merge       `yaml:"merge"`
	Milestone   Milestone   `yaml:"milestone"`
	Commands    Commands    `yaml:"commands"`
	Freeze      Freeze      `yaml:"freeze"`
	CherryPicks CherryPicks `yaml:"cherry_picks"`
	// ReleaseNotes makes each description state a release note, or that it has none.
	ReleaseNotes bool   `yaml:"release_notes"`
	Notify       Notify `yaml:"notify,omitempty"`
	// Publish is the same for every branch.
	Publish []Publication `yaml:"publish,omitempty"`
}

func defaults() Rules {
	return Rules{
		Admission: Admission{By: ByLabels, Reviews: 1},
		Labels: Labels{
			Required: []string{"lgtm", "approved"},
			Blocking: []string{"do-not-merge", "do-not-merge/*", "needs-rebase"},
		},
		Owners:   Owners{Enabled: true, NeedWrite: true},
		Checks:   Checks{Timeout: 2 * time.Hour, StartTimeout: 5 * time.Minute, ReuseFor: 24 * time.Hour},
		Slots:    4,
		MaxBatch: 40,
		Merge: Merge{
			Method:        MethodMerge,
			Landing:       LandingAuto,
			CherryPickURL: "https://github.com/kubernetes/community/blob/master/contributors/devel/cherry-picks.md",
		},
		Freeze: Freeze{BlockerLabels: []string{"merge-blocker", "tide/merge-blocker"}},
	}
}

// Labels says which labels a pull request needs, and which keep it out of the queue.
type Labels struct {
	// Required is never empty.
	Required []string `yaml:"required,flow"`
	// Blocking holds patterns, in which * stands for any text.
	Blocking []string `yaml:"blocking,flow"`
	// Sticky are the required labels that another bot keeps true, so that they outlive a push.
	Sticky []string `yaml:"sticky,flow,omitempty"`
}

// Requires reports whether the label is a required one, in any letter case.
func (l Labels) Requires(label string) bool { return containsFold(l.Required, label) }

// Blocks reports whether the label keeps a pull request out of the queue, in any letter case.
func (l Labels) Blocks(label string) bool { return matchesText(l.Blocking, label) }

// Sticks reports whether the label is a sticky one, in any letter case.
func (l Labels) Sticks(label string) bool { return containsFold(l.Sticky, label) }

// Owners says how OWNERS files count.
type Owners struct {
	// Enabled is false where they are ignored.
	Enabled bool `yaml:"enabled"`
	// NeedWrite is false where an owner may approve without write access, as in Prow.
	NeedWrite bool `yaml:"need_write"`
}

// Checks names the checks that must pass. In a name, * stands for any text.
type Checks struct {
	// Queue must pass on a candidate. When it is nil, the branch's required checks must.
	Queue []string `yaml:"queue,flow"`
	// PullRequest must pass on a head before it is queued. Nil means the same checks as on a
	// candidate; empty but not nil means none.
	PullRequest []string `yaml:"pull_request,flow"`
	// Timeout is how long a run may take.
	Timeout time.Duration `yaml:"timeout"`
	// StartTimeout is how long a candidate may show no sign of a required check.
	StartTimeout time.Duration `yaml:"start_timeout"`
	// Reuse lets a success on the same inputs stand for a run, for as long as ReuseFor.
	Reuse    bool          `yaml:"reuse"`
	ReuseFor time.Duration `yaml:"reuse_for"`
	// Inputs holds, by a check's name, patterns for the files that it reads.
	Inputs map[string][]string `yaml:"inputs,omitempty"`
	// Inert holds patterns for the files that no check reads, unless its Inputs name them.
	Inert []string `yaml:"inert,flow,omitempty"`
}

// Merge says how pull requests land.
type Merge struct {
	Method  Method  `yaml:"method"`
	Landing Landing `yaml:"landing"`
	// CherryPickURL is the link in the merge message. When it is empty, the message has none.
	CherryPickURL string `yaml:"cherry_pick_url"`
	// DeleteBranch deletes a pull request's head branch once it has merged.
	DeleteBranch bool `yaml:"delete_branch"`
	// Message shapes the message of a merge commit or a squash.
	Message Message `yaml:"message,omitempty"`
}

// Milestone says which milestones may merge.
type Milestone struct {
	// Required keeps out pull requests that have no milestone.
	Required bool `yaml:"required"`
	// Titles, unless empty, keeps out those in any other milestone. A * stands for any text.
	Titles []string `yaml:"titles,flow"`
}

// Accepts reports whether a pull request in this milestone may merge. No milestone is "".
func (m Milestone) Accepts(title string) bool {
	if title == "" {
		return !m.Required
	}
	return len(m.Titles) == 0 || matchesText(m.Titles, title)
}

// Commands adjusts the slash commands.
type Commands struct {
	// Disabled names the commands that are switched off, in lower case and without the slash.
	Disabled []string `yaml:"disabled,flow"`
	// Bots are the bots whose commands and labels count as a writer's.
	Bots []string `yaml:"bots,flow"`
	// ReviewIsLGTM makes an approving GitHub review count as /lgtm.
	ReviewIsLGTM bool `yaml:"review_is_lgtm"`
}

// TrustsBot reports whether login is one of Bots, which may leave out the "[bot]" of an App's
// login. The login may not: the person "renovate" is not the App "renovate[bot]".
func (c Commands) TrustsBot(login string) bool {
	return strings.HasSuffix(login, "[bot]") && slices.ContainsFunc(c.Bots, func(bot string) bool {
		return strings.EqualFold(bot, login) || strings.EqualFold(bot+"[bot]", login)
	})
}

// CherryPicks adjusts cherry-picks.
type CherryPicks struct {
	// RequireApproval makes every branch but the default one need the label cherry-pick-approved.
	RequireApproval bool `yaml:"require_approval"`
}

// Notify says what a team's chat hears of.
type Notify struct {
	// Webhook is the name of one of the operator's webhooks, in lower case, or "" for none.
	Webhook string `yaml:"webhook,omitempty"`
	// Ejections makes it hear of each ejection too.
	Ejections bool `yaml:"ejections,omitempty"`
}

func matchesText(patterns []string, text string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return wildcard.Match(pattern, text) })
}

func matchesBranch(patterns []string, branch string) bool {
	return wildcard.Compile(patterns).Match(branch)
}
