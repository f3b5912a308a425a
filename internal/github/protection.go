package github

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/queue"
)

var methods = []config.Method{config.MethodMerge, config.MethodSquash, config.MethodRebase}

// Protection sums up everything that guards a branch. An unprotected one takes three conditional
// calls. What the App may not read is reported in Unknown, with the fix.
func (r *Repo) Protection(ctx context.Context, branch queue.Branch) (queue.Protection, error) {
	// The three first reads overlap, and their answers are then taken in order.
	ctx = ReadOnce(ctx)
	var reads sync.WaitGroup
	defer reads.Wait()
	reads.Go(func() { _, _ = r.Rules(ctx, branch) })
	reads.Go(func() { _, _ = r.branch(ctx, branch) })

	var sum protectionSum
	settings, err := get[repositoryJSON](ctx, r.client, r.path(""))
	if err != nil {
		return queue.Protection{}, err
	}
	for i, allowed := range []*bool{settings.AllowMerge, settings.AllowSquash, settings.AllowRebase} {
		if allowed != nil && !*allowed {
			sum.forbid(methods[i])
		}
	}

	rules, err := r.Rules(ctx, branch)
	if refused := refusal(err, http.StatusForbidden); refused != nil {
		sum.unknown("rulesets, which the App cannot read: " + refused.Message)
	} else if err != nil {
		return queue.Protection{}, err
	}
	for _, rule := range rules {
		sum.addRule(rule)
	}

	if err := r.addClassic(ctx, &sum, branch, len(rules) > 0); err != nil {
		return queue.Protection{}, err
	}
	return sum.total(), nil
}

// protectionSum adds up sources of protection. A bypass counts only if every source grants it.
type protectionSum struct {
	queue.Protection
	pushBlocked, pushInDoubt, behindBlocked bool
}

func (s *protectionSum) total() queue.Protection {
	s.BypassPullRequest = s.PullRequest && !s.pushBlocked && !s.pushInDoubt
	s.BypassUnknown = !s.pushBlocked && s.pushInDoubt
	s.BypassUpToDate = s.UpToDate && !s.behindBlocked
	return s.Protection
}

func addOnce[T comparable](items *[]T, item T) {
	if !slices.Contains(*items, item) {
		*items = append(*items, item)
	}
}

func (s *protectionSum) forbid(method config.Method) { addOnce(&s.Forbidden, method) }
func (s *protectionSum) unknown(rule string)         { addOnce(&s.Unknown, rule) }

func (s *protectionSum) requirePull(bypass Bypass, mayMerge bool) {
	s.PullRequest = true
	s.BypassReviews = s.BypassReviews || mayMerge
	s.pushBlocked = s.pushBlocked || bypass == BypassNever || bypass == BypassPullRequests
	s.pushInDoubt = s.pushInDoubt || bypass == BypassUnknown
}

func (s *protectionSum) requireReviews(count int, fresh, lastPush, codeOwners bool) {
	s.Reviews = max(s.Reviews, count)
	s.FreshReviews = s.FreshReviews || fresh
	s.LastPush = s.LastPush || lastPush
	s.CodeOwners = s.CodeOwners || codeOwners
}

func (s *protectionSum) requireChecks(checks []queue.RequiredCheck, upToDate, bypass bool) {
	for _, check := range checks {
		check.App = max(check.App, 0) // -1 means any App
		addOnce(&s.Checks, check)
	}
	if upToDate && len(checks) > 0 { // GitHub ignores the setting when no check is required
		s.UpToDate = true
		s.behindBlocked = s.behindBlocked || !bypass
	}
}

type toggle struct {
	Enabled bool `json:"enabled"`
}

type allowance struct {
	Apps []appRef `json:"apps"`
}

type classicCheck struct {
	Context string      `json:"context"`
	App     queue.AppID `json:"app_id"`
}

type classicChecks struct {
	Strict   bool           `json:"strict"`
	Contexts []string       `json:"contexts"`
	Checks   []classicCheck `json:"checks"`
}

func (c classicChecks) required() []queue.RequiredCheck {
	if len(c.Checks) == 0 { // older servers give only the names
		return convert(c.Contexts, func(name string) queue.RequiredCheck { return queue.RequiredCheck{Name: name} })
	}
	return convert(c.Checks, func(c classicCheck) queue.RequiredCheck { return queue.RequiredCheck{Name: c.Context, App: c.App} })
}

type classicJSON struct {
	Checks  classicChecks `json:"required_status_checks"`
	Reviews *struct {
		Count      int       `json:"required_approving_review_count"`
		Fresh      bool      `json:"dismiss_stale_reviews"`
		LastPush   bool      `json:"require_last_push_approval"`
		CodeOwners bool      `json:"require_code_owner_reviews"`
		Bypass     allowance `json:"bypass_pull_request_allowances"`
	} `json:"required_pull_request_reviews"`
	Restrictions  *allowance `json:"restrictions"`
	Conversations toggle     `json:"required_conversation_resolution"`
	LinearHistory toggle     `json:"required_linear_history"`
	Signatures    toggle     `json:"required_signatures"`
	Locked        toggle     `json:"lock_branch"`
}

type branchJSON struct {
	Protected  bool `json:"protected"`
	Protection struct {
		Enabled *bool         `json:"enabled"`
		Checks  classicChecks `json:"required_status_checks"`
	} `json:"protection"`
}

func (r *Repo) branch(ctx context.Context, branch queue.Branch) (branchJSON, error) {
	return get[branchJSON](ctx, r.client, r.path("/branches/%s", segments(branch)))
}

func (r *Repo) addClassic(ctx context.Context, sum *protectionSum, branch queue.Branch, hasRules bool) error {
	summary, err := r.branch(ctx, branch)
	if errors.Is(err, ErrMoved) { // the repository has just answered, so the branch was renamed
		return ErrNotFound
	}
	// Rulesets set "protected" too. Asking further would cost budget, as a 404 has no ETag.
	rulesetsOnly := hasRules && summary.Protection.Enabled != nil && !*summary.Protection.Enabled
	if err != nil || !summary.Protected || rulesetsOnly {
		return err
	}

	classic, err := get[classicJSON](ctx, r.client, r.path("/branches/%s/protection", segments(branch)))
	switch anonymous := refusal(err, http.StatusUnauthorized) != nil; {
	case notOnPlan(err), errors.Is(err, ErrNotFound) && mentions(err.Error(), "not protected"):
		return nil
	case hidden(err), anonymous:
		sum.requireChecks(summary.Protection.Checks.required(), false, false)
		sum.unknown("branch protection, which the App cannot read: give it the permission administration=read and accept it on the installation")
		return nil //nolint:nilerr // reported in Unknown
	case err != nil:
		return err
	}

	allows := func(a allowance) bool {
		return slices.ContainsFunc(a.Apps, func(app appRef) bool { return r.isOurs(app.ID) })
	}
	sum.requireChecks(classic.Checks.required(), classic.Checks.Strict, false)
	if reviews := classic.Reviews; reviews != nil {
		bypass := BypassNever
		if allows(reviews.Bypass) {
			bypass = BypassAlways
		}
		sum.requirePull(bypass, bypass == BypassAlways)
		sum.requireReviews(reviews.Count, reviews.Fresh, reviews.LastPush, reviews.CodeOwners)
	}
	if classic.Restrictions != nil && !allows(*classic.Restrictions) {
		addOnce(&sum.Barred, "a restriction on who can push")
	}
	sum.Conversations = sum.Conversations || classic.Conversations.Enabled
	sum.LinearHistory = sum.LinearHistory || classic.LinearHistory.Enabled
	sum.Signatures = sum.Signatures || classic.Signatures.Enabled
	sum.Locked = classic.Locked.Enabled
	return nil
}

// notOnPlan reports whether the repository's plan has no protection to read.
func notOnPlan(err error) bool {
	refused := refusal(err, http.StatusForbidden)
	return refused != nil && mentions(refused.Message, "upgrade to github")
}

// LongLived reports whether a branch is protected as one that is meant to stay, such as develop.
// Rules that often cover every branch, such as signed commits, do not make it so. Protection
// that the App cannot read does, since the answer may get the branch deleted.
func (r *Repo) LongLived(ctx context.Context, branch queue.Branch) (bool, error) {
	rules, err := r.Rules(ctx, branch)
	if err != nil {
		return false, err
	}
	if slices.ContainsFunc(rules, func(rule Rule) bool { return rule.Type == "deletion" || rule.Type == "pull_request" }) {
		return true, nil
	}
	var classic protectionSum
	err = r.addClassic(ctx, &classic, branch, len(rules) > 0)
	return classic.PullRequest || classic.Locked || len(classic.Checks)+len(classic.Barred)+len(classic.Unknown) > 0, err
}
