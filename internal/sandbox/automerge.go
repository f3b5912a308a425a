package sandbox

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

// autoMerge is someone's wish that GitHub merge a pull request as soon as the base's rules allow.
type autoMerge struct {
	by     *account
	method string
}

type autoMergeJSON struct {
	EnabledBy *userJSON `json:"enabled_by"`
	Method    string    `json:"merge_method"`
	Title     string    `json:"commit_title"`
	Message   string    `json:"commit_message"`
}

func (v view) autoMergeJSON(p *pull) *autoMergeJSON {
	if p.autoMerge == nil {
		return nil
	}
	return &autoMergeJSON{EnabledBy: v.user(p.autoMerge.by), Method: p.autoMerge.method}
}

func (p *pull) autoMergeObject() any {
	if p.autoMerge == nil {
		return nil
	}
	return object{"enabledBy": object{"login": p.autoMerge.by.login}, "mergeMethod": strings.ToUpper(p.autoMerge.method)}
}

func cannot(message string) error { return graphQLError{"UNPROCESSABLE", message} }

func (c *call) enableAutoMerge(args arguments) (any, error) {
	p, err := c.pullByNode(args.input().text("pullRequestId"))
	if err == nil {
		err = c.who.authorize(p.repo, writing("contents", RoleWrite))
	}
	if err != nil {
		return nil, err
	}
	method := cmp.Or(strings.ToLower(args.input().text("mergeMethod")), "merge")
	switch refusal := p.checkMerge(mergeRequest{Method: method}); {
	case !p.repo.settings.AllowAutoMerge:
		return nil, cannot("Pull request Auto merge is not allowed for this repository")
	case refusal != nil:
		return nil, cannot(refusal.Error())
	case !p.repo.isProtected(p.baseBranch):
		return nil, cannot("Pull request Protected branch rules not configured for this branch")
	case c.meetsRules(p):
		return nil, cannot("Pull request is in clean status")
	}
	if p.autoMerge == nil {
		c.autoMerging = append(c.autoMerging, p)
	}
	p.autoMerge = &autoMerge{c.who.account, method}
	// The log has a kind for each method, and deliveries one for all.
	c.record(p.issue, c.who.account, issueEvent{kind: "auto_" + method + "_enabled"})
	c.emitIssue(p.issue, c.who.account, event{Action: "auto_merge_enabled"})
	return object{"pullRequest": c.pullObject(p), "clientMutationId": args.input()["clientMutationId"]}, nil
}

func (c *call) disableAutoMerge(args arguments) (any, error) {
	p, err := c.pullByNode(args.input().text("pullRequestId"))
	if err == nil && p.author != c.who.account {
		err = c.who.authorize(p.repo, writing("contents", RoleWrite))
	}
	if err != nil {
		return nil, err
	}
	if p.autoMerge == nil || !p.open() {
		return nil, cannot("Can't disable auto-merge for this pull request.")
	}
	c.endAutoMerge(p, c.who.account, "Manually disabled by user")
	return object{"pullRequest": c.pullObject(p), "clientMutationId": args.input()["clientMutationId"]}, nil
}

func (s *Sandbox) endAutoMerge(p *pull, by *account, reason string) {
	if p.autoMerge == nil {
		return
	}
	p.autoMerge, s.autoMerging = nil, without(s.autoMerging, p)
	s.record(p.issue, by, issueEvent{kind: "auto_merge_disabled"})
	s.emitIssue(p.issue, by, event{Action: "auto_merge_disabled", Reason: reason})
}

// endAutoMergeUnlessWriter is for a push and for a new base.
func (s *Sandbox) endAutoMergeUnlessWriter(p *pull, by *account, reason string) {
	if by.app == nil && p.repo.roleOf(by) < RoleWrite {
		s.endAutoMerge(p, by, reason)
	}
}

// meetsRules reports whether the base's rules would let a pull request merge with no bypass.
func (s *Sandbox) meetsRules(p *pull) bool {
	// The first look only starts the trial merge.
	return errors.Join(s.tryMerge(p), s.tryMerge(p)) == nil && p.mergeableState() == "clean"
}

// runAutoMerges merges all that auto-merge is on for and that is ready. GitHub takes some seconds
// over that, but promises no delay, so the sandbox does it before it answers the call that made it ready.
func (s *Sandbox) runAutoMerges() {
	s.autoMerging = filter(s.autoMerging, (*pull).open)
	for _, p := range slices.Clone(s.autoMerging) {
		if !p.open() || p.autoMerge == nil || !s.meetsRules(p) {
			continue
		}
		as := call{view: s.view(), who: principal{account: p.autoMerge.by}, repo: p.repo}
		if _, err := as.merge(p, mergeRequest{Method: p.autoMerge.method}); err != nil {
			s.endAutoMerge(p, as.who.account, "Merge could not be authorized")
		}
	}
}

// SetAutoMerge presses a pull request's auto-merge button, with a token such as a user's login. The
// method is merge, squash or rebase, and "" switches auto-merge off.
func (s *Sandbox) SetAutoMerge(token, repo string, number int, method string) error {
	const (
		enable  = `mutation($input: EnablePullRequestAutoMergeInput!) { enablePullRequestAutoMerge(input: $input) { clientMutationId } }`
		disable = `mutation($input: DisablePullRequestAutoMergeInput!) { disablePullRequestAutoMerge(input: $input) { clientMutationId } }`
	)
	if method == "" {
		return s.mutatePull(token, repo, number, disable, object{})
	}
	return s.mutatePull(token, repo, number, enable, object{"mergeMethod": strings.ToUpper(method)})
}
