package queue

import "github.com/submit-queue/submit-queue/config"

// Protection is the sum of a branch's classic protection, the rulesets that apply to it and the
// repository's merge settings. The zero value is an unprotected branch.
type Protection struct {
	Checks   []RequiredCheck `json:"checks,omitempty"` // our own check included
	UpToDate bool            `json:"up_to_date,omitempty"`

	PullRequest   bool `json:"pull_request,omitempty"` // changes must come through a pull request
	Reviews       int  `json:"reviews,omitempty"`
	FreshReviews  bool `json:"fresh_reviews,omitempty"` // a push dismisses earlier reviews
	LastPush      bool `json:"last_push,omitempty"`     // the last push needs someone else's review
	CodeOwners    bool `json:"code_owners,omitempty"`
	Conversations bool `json:"conversations,omitempty"`

	LinearHistory bool `json:"linear_history,omitempty"`
	Signatures    bool `json:"signatures,omitempty"`
	Locked        bool `json:"locked,omitempty"`
	// Forbidden lists the merge methods that the repository or a ruleset rules out.
	Forbidden []config.Method `json:"forbidden,omitempty"`

	// BypassPullRequest is true when the App may push although PullRequest is set.
	BypassPullRequest bool `json:"bypass_pull_request,omitempty"`
	// BypassUnknown is true when GitHub does not say whether it may.
	BypassUnknown bool `json:"bypass_unknown,omitempty"`
	// BypassReviews is true when some rule about reviews would not stop the App's merge.
	BypassReviews bool `json:"bypass_reviews,omitempty"`
	// BypassUpToDate is true when the App may merge a pull request that is behind.
	BypassUpToDate bool `json:"bypass_up_to_date,omitempty"`
	// Barred names the rules that keep the App from moving the branch in any way,
	// such as GitHub's own merge queue or a push restriction, with no bypass.
	Barred []string `json:"barred,omitempty"`
	// Unknown names the rules that gate a merge and that we cannot evaluate.
	Unknown []string `json:"unknown,omitempty"`
}
