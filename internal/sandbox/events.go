package sandbox

// A payload is the body of a delivery: an event, or a struct that embeds one.
type payload interface{ envelope() *event }

// event has the fields that deliveries share. Each kind fills those it uses.
type event struct {
	Action            string            `json:"action,omitempty"`
	Number            int               `json:"number,omitempty"`
	Before            sha               `json:"before,omitempty"`
	After             sha               `json:"after,omitempty"`
	Reason            string            `json:"reason,omitempty"`
	Changes           *changesJSON      `json:"changes,omitempty"`
	PullRequest       *fullPullJSON     `json:"pull_request,omitempty"`
	Issue             *issueJSON        `json:"issue,omitempty"`
	Label             *labelJSON        `json:"label,omitempty"`
	Milestone         *milestoneJSON    `json:"milestone,omitempty"`
	Assignee          *userJSON         `json:"assignee,omitempty"`
	RequestedReviewer *userJSON         `json:"requested_reviewer,omitempty"`
	Comment           *commentJSON      `json:"comment,omitempty"`
	Review            *reviewJSON       `json:"review,omitempty"`
	CheckRun          *checkRunJSON     `json:"check_run,omitempty"`
	CheckSuite        *suiteJSON        `json:"check_suite,omitempty"`
	WorkflowRun       *runJSON          `json:"workflow_run,omitempty"`
	Workflow          *workflowJSON     `json:"workflow,omitempty"`
	Repository        *repoJSON         `json:"repository,omitempty"`
	Organization      *organizationJSON `json:"organization,omitempty"`
	Installation      *nodeJSON         `json:"installation,omitempty"`
	Sender            *userJSON         `json:"sender,omitempty"`
}

func (e *event) envelope() *event { return e }

type was[T any] struct {
	From T `json:"from"`
}

type changesJSON struct {
	Title         *was[string]    `json:"title,omitempty"`
	Body          *was[string]    `json:"body,omitempty"`
	Base          *baseChangeJSON `json:"base,omitempty"`
	DefaultBranch *was[string]    `json:"default_branch,omitempty"`
	Topics        *was[[]string]  `json:"topics,omitempty"`
	Repository    *renameJSON     `json:"repository,omitempty"`
	Owner         *was[ownerJSON] `json:"owner,omitempty"`
}

type baseChangeJSON struct {
	Ref was[string] `json:"ref"`
	SHA was[sha]    `json:"sha"`
}

type renameJSON struct {
	Name was[string] `json:"name"`
}

type ownerJSON struct {
	Organization *organizationJSON `json:"organization,omitempty"`
	User         *userJSON         `json:"user,omitempty"`
}

// emitIssue announces a change to an issue or a pull request, under the event for its kind.
func (s *Sandbox) emitIssue(i *issue, sender *account, e event) {
	i.updated = s.now()
	if i.pull == nil {
		e.Issue = s.view().issueJSON(i)
		s.emit(i.repo, "issues", sender, &e)
		return
	}
	e.Number, e.PullRequest = i.number, s.view().fullPullJSON(i.pull)
	s.emit(i.repo, "pull_request", sender, &e)
}

// shortRepoJSON is all that installation events say of a repository.
type shortRepoJSON struct {
	nodeJSON
	Name     string `json:"name"`
	FullName string `json:"full_name"`
	Private  bool   `json:"private"`
}

func shortRepos(repos []*repository) []shortRepoJSON {
	return each(repos, func(r *repository) shortRepoJSON {
		return shortRepoJSON{node("R", r.id), r.name, r.fullName(), r.private}
	})
}

// emitInstallation announces a change to an installation, which needs no subscription.
func (s *Sandbox) emitInstallation(i *installation, action string) {
	v := s.view()
	s.post(Delivery{Event: "installation", app: i.app, installationID: &i.id}, &struct {
		event
		Installation *installationJSON `json:"installation"`
		Repositories []shortRepoJSON   `json:"repositories"`
	}{event{Action: action, Sender: v.user(s.account("admin"))}, v.installationJSON(i), shortRepos(filter(s.repos, i.covers))})
}

func (s *Sandbox) emitSelection(i *installation, sender *account, added, removed []*repository) {
	v, action := s.view(), "added"
	if len(added) == 0 {
		action = "removed"
	}
	s.post(Delivery{Event: "installation_repositories", app: i.app, installationID: &i.id}, &struct {
		event
		Installation *installationJSON `json:"installation"`
		Selection    string            `json:"repository_selection"`
		Added        []shortRepoJSON   `json:"repositories_added"`
		Removed      []shortRepoJSON   `json:"repositories_removed"`
		Requester    *userJSON         `json:"requester"`
	}{event{Action: action, Sender: v.user(sender)}, v.installationJSON(i), i.selection(), shortRepos(added), shortRepos(removed), nil})
}
