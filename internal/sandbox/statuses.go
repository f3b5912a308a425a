package sandbox

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

type status struct {
	id                          int64
	commit                      sha
	creator                     *account
	created                     stamp
	State, Context, Description string
	TargetURL                   string `json:"target_url"`
}

type statusJSON struct {
	nodeJSON
	URL         string    `json:"url"`
	AvatarURL   string    `json:"avatar_url"`
	State       string    `json:"state"`
	Context     string    `json:"context"`
	Description text      `json:"description"`
	TargetURL   text      `json:"target_url"`
	CreatedAt   stamp     `json:"created_at"`
	UpdatedAt   stamp     `json:"updated_at"`
	Creator     *userJSON `json:"creator,omitempty"`
}

func (c *call) statusJSON(s *status) statusJSON {
	creator := c.user(s.creator)
	return statusJSON{
		node("SC", s.id), c.api(c.repo) + "/statuses/" + string(s.commit), creator.AvatarURL,
		s.State, s.Context, text(s.Description), text(s.TargetURL), s.created, s.created, creator,
	}
}

// latestStatuses returns the newest status of each context, whatever its letter case.
func (r *repository) latestStatuses(commit sha) []*status {
	seen := map[string]bool{}
	return reversed(filter(reversed(r.statuses[commit]), func(s *status) bool {
		context := strings.ToLower(s.Context)
		first := !seen[context]
		seen[context] = true
		return first
	}))
}

func (c *call) createStatus() (any, error) {
	var s status
	if err := c.decode(&s); err != nil {
		return nil, err
	}
	s.id, s.commit, s.creator, s.created, s.Context = c.nextID(), sha(c.vars["ref"]), c.who.account, c.now(), cmp.Or(s.Context, "default")
	commit, history := c.repo.git.Commit(s.commit), c.repo.statuses[s.commit]
	switch {
	case commit == nil:
		return nil, unprocessable("No commit found for SHA: %s", s.commit)
	case !slices.Contains([]string{"error", "failure", "pending", "success"}, s.State):
		return nil, invalidBecause("Status", "state is not included in the list")
	case utf8.RuneCountInString(s.Description) > 140:
		return nil, invalidBecause("Status", "description is too long (maximum is 140 characters)")
	case strings.ContainsFunc(s.Description, func(r rune) bool { return r > 0xffff }):
		return nil, invalidBecause("Status", "description doesn't accept 4-byte Unicode")
	case len(filter(history, func(old *status) bool { return strings.EqualFold(old.Context, s.Context) })) >= 1000:
		return nil, invalidBecause("Status", "This SHA and context has reached the maximum number of statuses.")
	}
	c.repo.statuses[s.commit] = append(history, &s)

	v, branches := c.Sandbox.view(), []shortBranchJSON{}
	for ref, at := range c.repo.refs {
		if at == s.commit && strings.HasPrefix(ref, heads) && len(branches) < 10 {
			branches = append(branches, v.shortBranch(c.repo, ref[len(heads):]))
		}
	}
	c.emit(c.repo, "status", s.creator, &struct {
		event
		ID          int64             `json:"id"`
		SHA         sha               `json:"sha"`
		Name        string            `json:"name"`
		State       string            `json:"state"`
		Context     string            `json:"context"`
		Description text              `json:"description"`
		TargetURL   text              `json:"target_url"`
		CreatedAt   stamp             `json:"created_at"`
		UpdatedAt   stamp             `json:"updated_at"`
		Commit      *commitJSON       `json:"commit"`
		Branches    []shortBranchJSON `json:"branches"`
	}{event{}, s.id, s.commit, c.repo.fullName(), s.State, s.Context, text(s.Description), text(s.TargetURL), s.created, s.created, v.commitJSON(c.repo, commit), branches})
	return c.statusJSON(&s), nil
}

func (c *call) listStatuses() (any, error) {
	commit, err := found(c.repo.resolve(c.vars["ref"]))
	if err != nil {
		return nil, err
	}
	return each(page(c, reversed(c.repo.statuses[commit.SHA])), c.statusJSON), nil
}

// getCombinedStatus knows nothing of check runs: with no statuses, it is pending.
func (c *call) getCombinedStatus() (any, error) {
	commit, err := found(c.repo.resolve(c.vars["ref"]))
	if err != nil {
		return nil, err
	}
	latest, state := c.repo.latestStatuses(commit.SHA), "success"
	switch states := each(latest, func(s *status) string { return s.State }); {
	case slices.Contains(states, "failure") || slices.Contains(states, "error"):
		state = "failure"
	case slices.Contains(states, "pending") || len(states) == 0:
		state = "pending"
	}
	u := c.commitLink(c.repo, commit).URL
	return struct {
		State      string       `json:"state"`
		SHA        sha          `json:"sha"`
		TotalCount int          `json:"total_count"`
		Statuses   []statusJSON `json:"statuses"`
		Repository *repoJSON    `json:"repository"`
		CommitURL  string       `json:"commit_url"`
		URL        string       `json:"url"`
	}{state, commit.SHA, len(latest), each(page(c, latest), func(s *status) statusJSON {
		out := c.statusJSON(s)
		out.Creator = nil
		return out
	}), c.repoJSON(c.repo), u, u + "/status"}, nil
}
