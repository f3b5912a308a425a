package sandbox

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/submit-queue/submit-queue/internal/sandbox/internal/odb"
)

// A policy is what one ruleset, or classic protection, asks of a branch.
type policy struct {
	classic                                   bool
	noCreation, noUpdate, noDeletion, noForce bool
	linear, signed, mergeQueue, resolved      bool
	checks                                    []requiredCheck
	strict, checksSkipCreation                bool
	reviews                                   *reviewRule // nil if no pull request is required
}

type requiredCheck struct {
	name  string
	appID int64 // 0 for any source
}

type reviewRule struct {
	Approvals    int      `json:"required_approving_review_count"`
	DismissStale bool     `json:"dismiss_stale_reviews_on_push"`
	CodeOwners   bool     `json:"require_code_owner_review"`
	LastPush     bool     `json:"require_last_push_approval"`
	Resolved     bool     `json:"required_review_thread_resolution"`
	Methods      []string `json:"allowed_merge_methods"`
}

// policies returns the policies of a branch that bind who. All of them bind the zero principal.
func (r *repository) policies(branch string, who principal, merging bool) []policy {
	var out []policy
	if p := r.protection[branch]; p != nil && (p.EnforceAdmins || r.grantedRole(who.account) < RoleAdmin) {
		out = append(out, p.policy(r, who))
	}
	for _, set := range r.activeRulesets(branch) {
		if mode := set.bypassMode(r, who); mode == "" || mode == "pull_request" && !merging {
			out = append(out, set.policy)
		}
	}
	return out
}

func (r *repository) isProtected(branch string) bool {
	return r.protection[branch] != nil || len(r.activeRulesets(branch)) > 0
}

// A move is a change of a branch, by a push or by merging a pull request.
type move struct {
	repo     *repository
	from, to *odb.Commit // nil for a creation and for a deletion
	added    []*odb.Commit
	pull     *pull   // the one that is being merged through the API
	method   string  // and how
	carried  []*pull // those that a push merges, if they count as made through a pull request
}

// violations lists, in GitHub's words, how a move breaks the policy.
func (p policy) violations(m move) []string {
	var out []string
	broken := func(when bool, message string) {
		if when {
			out = append(out, message)
		}
	}
	if m.to == nil {
		broken(p.noDeletion, "Cannot delete this branch")
		return out
	}
	broken(p.noCreation && m.from == nil, "Cannot create ref due to creations being restricted.")
	broken(p.linear && slices.ContainsFunc(m.added, func(c *odb.Commit) bool { return len(c.Parents) > 1 }), "This branch must not contain merge commits.")
	broken(p.signed && slices.ContainsFunc(m.added, func(c *odb.Commit) bool { return !c.Verified }), "Commits must have verified signatures.")
	if m.from != nil {
		broken(p.noUpdate && p.classic, "You're not authorized to push to this branch.")
		broken(p.noUpdate && !p.classic, "Cannot update this protected ref.")
		broken(p.noForce && !m.to.Contains(m.from), "Cannot force-push to this branch")
		broken(p.mergeQueue, "Changes must be made through the merge queue")
		broken(p.reviews != nil && m.pull == nil && m.carried == nil, "Changes must be made through a pull request.")
	}
	for _, pull := range without(append(m.carried, m.pull), nil) {
		out = append(out, p.reviews.unmet(pull)...)
		broken(p.resolved && slices.ContainsFunc(pull.threads(), func(t *remark) bool { return !t.resolved }), "A conversation must be resolved before this pull request can be merged.")
	}
	judged, behind := m.to, false
	if m.pull != nil {
		judged, behind = m.pull.head, p.strict && !m.pull.head.Contains(m.from)
		broken(p.reviews != nil && m.method != "" && len(p.reviews.Methods) > 0 && !slices.Contains(p.reviews.Methods, m.method), "The selected merge method ("+m.method+") is not allowed.")
	}
	if m.from != nil || !p.checksSkipCreation {
		for _, check := range p.checks {
			standing := m.repo.standing(judged.SHA, check)
			if behind { // results from before the base moved do not count
				standing = "expected"
			}
			broken(standing != "", fmt.Sprintf("Required status check %q is %s.", check.name, standing))
		}
	}
	return out
}

// standing says how a required check falls short on a commit, or "" if it passed.
// Every status and check run of that name must pass, unless a newer workflow run has superseded it.
func (r *repository) standing(commit sha, check requiredCheck) string {
	var states []State
	counts := func(name string, source *app) bool {
		return strings.EqualFold(name, check.name) && (check.appID == 0 || source != nil && source.id == check.appID)
	}
	for _, s := range r.latestStatuses(commit) {
		if counts(s.Context, s.creator.app) {
			states = append(states, map[string]State{"success": Success, "pending": InProgress, "failure": Failure, "error": Failure}[s.State])
		}
	}
	for _, su := range r.suites[commit] {
		for _, run := range su.latest() {
			if counts(run.name, su.app) && !run.superseded() {
				states = append(states, run.state)
			}
		}
	}
	switch {
	case len(states) == 0:
		return "expected"
	case slices.ContainsFunc(states, func(s State) bool { return s.completed() && !s.passed() }):
		return "failing"
	case slices.ContainsFunc(states, func(s State) bool { return !s.completed() }):
		return "in progress"
	}
	return ""
}

// violations gathers those of several policies, and says whether a ruleset is among the broken.
func violations(policies []policy, m move) (all []string, ofRuleset bool) {
	for _, p := range policies {
		for _, v := range p.violations(m) {
			ofRuleset = ofRuleset || !p.classic
			if !slices.Contains(all, v) {
				all = append(all, v)
			}
		}
	}
	return all, ofRuleset
}

func (s *Sandbox) judgeProtected(repo *repository, who principal, branch string, from, to *odb.Commit) *rejection {
	policies := repo.policies(branch, who, false)
	if len(policies) == 0 {
		return nil
	}
	m := move{repo: repo, from: from, to: to}
	if to != nil && from == nil {
		m.added, _ = to.Since(repo.tip(repo.defaultBranch))
	} else if to != nil {
		m.added, _ = to.Since(from)
		if s.quirks.PushedMergesSatisfyReviews {
			m.carried = repo.mergedBetween(branch, from, to)
		}
	}
	all, ofRuleset := violations(policies, m)
	lines := each(all, func(v string) string { return "- " + v })
	switch {
	case len(all) == 0:
		return nil
	case ofRuleset:
		return &rejection{"push declined due to repository rule violations", append([]string{"error: GH013: Repository rule violations found for " + heads + branch + "."}, lines...)}
	}
	return &rejection{"protected branch hook declined", append([]string{"error: GH006: Protected branch update failed for " + heads + branch + "."}, lines...)}
}

// mergedBetween returns the pull requests whose merges lead from one commit to another, or nil if anything else does.
func (r *repository) mergedBetween(branch string, from, to *odb.Commit) (pulls []*pull) {
	for ; to != from; to = to.Parents[0] {
		p := find(r.openPulls(), func(p *pull) bool { return p.baseBranch == branch && len(to.Parents) == 2 && p.head == to.Parents[1] })
		if p == nil {
			return nil
		}
		pulls = append(pulls, p)
	}
	return pulls
}

// verdicts returns the writers whose last word on a pull request, comments aside, has this state.
func (p *pull) verdicts(state reviewState) (reviews []*review) {
	seen := map[*account]bool{}
	for _, r := range reversed(p.reviews) {
		if r.state == reviewCommented || r.state == reviewPending || seen[r.author] {
			continue
		}
		seen[r.author] = true
		if r.state == state && (r.author.app != nil || p.repo.roleOf(r.author) >= RoleWrite) {
			reviews = append(reviews, r)
		}
	}
	return reviews
}

func (rule *reviewRule) unmet(p *pull) (out []string) {
	if rule == nil {
		return nil
	}
	approvals := p.verdicts(reviewApproved)
	if n := len(p.verdicts(reviewChangesRequested)); n > 0 {
		out = append(out, fmt.Sprintf("%s requesting changes by reviewers with write access.", count(n, "review")))
	}
	if len(approvals) < rule.Approvals {
		verb := map[bool]string{true: "is", false: "are"}[rule.Approvals == 1]
		out = append(out, fmt.Sprintf("At least %s %s required by reviewers with write access.", count(rule.Approvals, "approving review"), verb))
	}
	if rule.LastPush && !slices.ContainsFunc(approvals, func(r *review) bool { return r.commit == p.head.SHA && r.author != p.lastPusher }) {
		out = append(out, fmt.Sprintf("New changes require approval from someone other than %s because they were the last pusher.", p.lastPusher.login))
	}
	if !rule.CodeOwners {
		return out
	}
	for _, owners := range p.codeOwners() {
		if !slices.ContainsFunc(approvals, func(r *review) bool { return slices.Contains(owners, strings.ToLower(r.author.login)) }) {
			return append(out, "Waiting on code owner review from "+strings.Join(owners, " and/or ")+".")
		}
	}
	return out
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// codeOwners returns the owners, by the base's CODEOWNERS, of each changed file that has any.
func (p *pull) codeOwners() (owners [][]string) {
	var rules []byte
	for _, dir := range []string{"docs/", "", ".github/"} { // the last that exists wins
		if kind, data := p.repo.git.Read(p.repo.git.Lookup(p.repo.tip(p.baseBranch).Tree, dir+"CODEOWNERS").SHA); kind == "blob" {
			rules = data
		}
	}
	for _, change := range p.diff().files {
		for _, file := range without([]string{change.Path, change.RenamedFrom}, "") {
			if logins := ownersOf(string(rules), file); len(logins) > 0 {
				owners = append(owners, logins)
			}
		}
	}
	return owners
}

func ownersOf(rules, file string) (logins []string) {
	for line := range strings.Lines(rules) {
		line, _, _ = strings.Cut(line, "#")
		fields := strings.Fields(line)
		if len(fields) == 0 {
			continue
		}
		pattern := strings.TrimSuffix(fields[0], "/")
		if !strings.Contains(pattern, "/") {
			pattern = "**/" + pattern
		}
		pattern = strings.TrimPrefix(pattern, "/")
		// Unlike in .gitignore, "dir/*" does not reach into folders.
		if doublestar.MatchUnvalidated(pattern, file) || !strings.HasSuffix(fields[0], "/*") && doublestar.MatchUnvalidated(pattern+"/**", file) {
			logins = each(fields[1:], func(owner string) string { return strings.ToLower(strings.TrimPrefix(owner, "@")) })
		}
	}
	return logins
}

func (p *pull) policies() []policy { return p.repo.policies(p.baseBranch, principal{}, true) }

func (s *Sandbox) dismissStale(p *pull, by *account) {
	if !slices.ContainsFunc(p.policies(), func(policy policy) bool { return policy.reviews != nil && policy.reviews.DismissStale }) {
		return
	}
	for _, r := range p.reviews {
		if r.state == reviewApproved {
			s.dismiss(r, by, "")
		}
	}
}

// reviewDecision is null unless the base's rules ask for reviews.
func (p *pull) reviewDecision() (decision text) {
	if p.repo.tip(p.baseBranch) == nil {
		return ""
	}
	for _, policy := range p.policies() {
		switch rule := policy.reviews; {
		case rule == nil:
		case len(p.verdicts(reviewChangesRequested)) > 0:
			return "CHANGES_REQUESTED"
		case len(rule.unmet(p)) > 0:
			return "REVIEW_REQUIRED"
		case len(p.verdicts(reviewApproved)) > 0:
			decision = "APPROVED"
		}
	}
	return decision
}

// mergeableState needs a finished trial merge.
func (p *pull) mergeableState() string {
	if p.trial.commit == nil {
		return "dirty"
	}
	policies := p.policies()
	broken, _ := violations(policies, move{repo: p.repo, from: p.trial.base, to: p.trial.commit, pull: p})
	switch {
	case p.draft:
		return "draft"
	case !p.head.Contains(p.trial.base) && slices.ContainsFunc(policies, func(p policy) bool { return p.strict && len(p.checks) > 0 }):
		return "behind"
	case len(broken) > 0:
		return "blocked"
	}
	return "clean"
}
