package sandbox

import (
	"net/http"
	"strings"
	"sync"

	"github.com/gorilla/mux"
)

// A handler returns the body of its reply: a wire type, a raw, or nil.
type handler func(*call) (any, error)

type routeKind int

const (
	kindAPI routeKind = iota // for users and installations
	kindApp                  // for an App's JWT
	kindWeb                  // for browsers
	kindGit
)

type route struct {
	http.Handler // never called: it lets the router carry a route
	kind         routeKind
	need         need
	status       int
	handle       handler
	free         bool // costs nothing of the rate limit
}

// routes collects the routes below one prefix.
type routes struct {
	*mux.Router
	kind routeKind
}

var placeholders = strings.NewReplacer("{number}", "{number:[0-9]+}", "{id}", "{id:[0-9]+}", "...}", ":.+}")

// add registers "METHOD /path". In the path, {name...} may span slashes.
func (rs routes) add(pattern string, status int, n need, h handler) {
	method, path, _ := strings.Cut(pattern, " ")
	rs.Methods(method).Path(placeholders.Replace(path)).Handler(route{kind: rs.kind, need: n, status: status, handle: h, free: path == "/rate_limit"})
}

// router is shared by all sandboxes, since compiling its patterns is not cheap.
var router = sync.OnceValue(func() *mux.Router {
	root := mux.NewRouter().SkipClean(true)
	api := root.PathPrefix(apiPrefix).Subrouter()
	for _, prefix := range []string{"/repos/{owner}/{repo}", "/repositories/{repoID:[0-9]+}"} {
		routes{api, kindAPI}.add("GET "+prefix, http.StatusOK, reading("metadata"), (*call).getRepo)
		routes{api, kindAPI}.add("PATCH "+prefix, http.StatusOK, writing("administration", RoleAdmin), (*call).updateRepo)
		repo := api.PathPrefix(prefix).Subrouter()
		routes{repo, kindApp}.add("GET /installation", http.StatusOK, need{}, (*call).getInstallation)
		for _, add := range []func(routes){pullRoutes, checkRoutes, issueRoutes, protectionRoutes, gitDataRoutes, repoRoutes} {
			add(routes{repo, kindAPI})
		}
	}
	appRoutes(routes{api, kindApp})
	accountRoutes(routes{api, kindAPI})
	routes{root, kindAPI}.add("POST "+graphQLPath, http.StatusOK, need{}, (*call).graphQL)
	webRoutes(routes{root, kindWeb})
	git := routes{root, kindGit}
	git.add("GET /{owner}/{repo}/info/refs", http.StatusOK, need{}, nil)
	git.add("POST /{owner}/{repo}/"+uploadPack, http.StatusOK, need{}, nil)
	git.add("POST /{owner}/{repo}/"+receivePack, http.StatusOK, need{}, nil)
	return root
})

func appRoutes(r routes) {
	r.add("GET /app", http.StatusOK, need{}, (*call).getApp)
	r.add("GET /app/installations", http.StatusOK, need{}, (*call).listInstallations)
	r.add("GET /app/installations/{id}", http.StatusOK, need{}, (*call).getInstallation)
	r.add("POST /app/installations/{id}/access_tokens", http.StatusCreated, need{}, (*call).createToken)
	r.add("GET /app/hook/config", http.StatusOK, need{}, (*call).serveHookConfig)
	r.add("PATCH /app/hook/config", http.StatusOK, need{}, (*call).serveHookConfig)
	r.add("GET /app/hook/deliveries", http.StatusOK, need{}, (*call).listAttempts)
	r.add("GET /app/hook/deliveries/{id}", http.StatusOK, need{}, onAttempt((*call).getAttempt))
	r.add("POST /app/hook/deliveries/{id}/attempts", http.StatusAccepted, need{}, onAttempt((*call).retryAttempt))
	r.add("GET /orgs/{login}/installation", http.StatusOK, need{}, (*call).getInstallation)
	r.add("GET /users/{login}/installation", http.StatusOK, need{}, (*call).getInstallation)
}

func accountRoutes(r routes) {
	r.add("GET /installation/repositories", http.StatusOK, need{}, (*call).listInstallationRepos)
	r.add("GET /apps/{slug}", http.StatusOK, need{}, (*call).getAppBySlug)
	r.add("GET /user", http.StatusOK, need{}, (*call).getViewer)
	r.add("GET /user/installations", http.StatusOK, need{}, (*call).listUserInstallations)
	r.add("GET /user/installations/{id}/repositories", http.StatusOK, need{}, (*call).listUserInstallationRepos)
	r.add("POST /app-manifests/{code}/conversions", http.StatusCreated, need{}, (*call).convertManifest)
	r.add("POST /user/repos", http.StatusCreated, need{}, (*call).createRepo)
	r.add("GET /users/{login}", http.StatusOK, need{}, (*call).getUser)
	r.add("GET /users/{login}/repos", http.StatusOK, need{}, (*call).listRepos)
	r.add("GET /orgs/{login}/repos", http.StatusOK, need{}, (*call).listRepos)
	r.add("GET /orgs/{login}/members/{member}", http.StatusNoContent, need{}, (*call).checkMember)
	r.add("POST /orgs/{login}/repos", http.StatusCreated, need{}, (*call).createRepo)
	r.add("GET /rate_limit", http.StatusOK, need{}, (*call).getRateLimit)
	r.add("GET /meta", http.StatusOK, need{}, (*call).getMeta)
}

func webRoutes(r routes) {
	r.add("GET /login/oauth/authorize", http.StatusOK, need{}, (*call).authorizeUser)
	r.add("POST /login/oauth/access_token", http.StatusOK, need{}, (*call).exchangeCode)
	r.add("POST /settings/apps/new", http.StatusOK, need{}, (*call).registerApp)
	r.add("POST /organizations/{login}/settings/apps/new", http.StatusOK, need{}, (*call).registerApp)
	for _, apps := range []string{"/apps", "/github-apps"} { // the second is Enterprise Server's
		r.add("GET "+apps+"/{slug}/installations/new", http.StatusOK, need{}, (*call).installApp)
		r.add("POST "+apps+"/{slug}/installations/new", http.StatusOK, need{}, (*call).installApp)
	}
	r.add("GET /{owner}/{repo}/runs/{id}", http.StatusOK, need{}, (*call).showCheckRun)
	r.add("GET /{owner}/{repo}/actions/runs/{run}/job/{id}", http.StatusOK, need{}, (*call).showCheckRun)
}

func repoRoutes(r routes) {
	read, admin := reading("metadata"), writing("administration", RoleAdmin)
	people := need{permissions: "metadata", role: RoleWrite}
	r.add("POST /forks", http.StatusAccepted, read, (*call).createFork)
	r.add("GET /topics", http.StatusOK, read, (*call).listTopics)
	r.add("PUT /topics", http.StatusOK, writing("administration", RoleMaintain), (*call).replaceTopics)
	r.add("POST /transfer", http.StatusAccepted, admin, (*call).transferRepo)
	r.add("GET /collaborators", http.StatusOK, people, (*call).listCollaborators)
	r.add("GET /collaborators/{login}", http.StatusNoContent, people, (*call).checkCollaborator)
	r.add("PUT /collaborators/{login}", http.StatusNoContent, admin, (*call).setCollaborator)
	r.add("DELETE /collaborators/{login}", http.StatusNoContent, admin, (*call).setCollaborator)
	r.add("GET /collaborators/{login}/permission", http.StatusOK, people, (*call).getPermission)
}

func gitDataRoutes(r routes) {
	read, write := reading("contents"), writing("contents", RoleWrite)
	r.add("GET /activity", http.StatusOK, read, (*call).listActivity)
	r.add("GET /branches", http.StatusOK, read, (*call).listBranches)
	r.add("GET /branches/{branch...}", http.StatusOK, read, (*call).getBranch)
	r.add("GET /commits", http.StatusOK, read, (*call).listCommits)
	r.add("GET /commits/{ref...}", http.StatusOK, read, (*call).getCommit)
	r.add("GET /compare/{range...}", http.StatusOK, read, (*call).compare)
	r.add("GET /contents{path:(?:/.*)?}", http.StatusOK, read, (*call).getContents)
	r.add("PUT /contents/{path...}", http.StatusOK, write, (*call).changeContents)
	r.add("DELETE /contents/{path...}", http.StatusOK, write, (*call).changeContents)
	r.add("GET /git/ref/{ref...}", http.StatusOK, read, (*call).getRef)
	r.add("GET /git/matching-refs/{ref:.*}", http.StatusOK, read, (*call).listRefs)
	r.add("POST /git/refs", http.StatusCreated, write, (*call).createRef)
	r.add("PATCH /git/refs/{ref...}", http.StatusOK, write, (*call).updateRef)
	r.add("DELETE /git/refs/{ref...}", http.StatusNoContent, write, (*call).deleteRef)
	r.add("GET /git/commits/{ref}", http.StatusOK, read, (*call).getGitCommit)
	r.add("POST /git/commits", http.StatusCreated, write, (*call).createGitCommit)
	r.add("GET /git/trees/{ref...}", http.StatusOK, read, (*call).getTree)
	r.add("GET /git/blobs/{ref}", http.StatusOK, read, (*call).getBlob)
}

func pullRoutes(r routes) {
	read, take, write := reading("pull_requests"), writing("pull_requests", RoleRead), writing("pull_requests", RoleWrite)
	r.add("GET /pulls", http.StatusOK, read, (*call).listPulls)
	r.add("POST /pulls", http.StatusCreated, take, (*call).createPull)
	r.add("GET /pulls/{number}", http.StatusOK, read, onPull((*call).getPull))
	r.add("PATCH /pulls/{number}", http.StatusOK, take, onPull((*call).updatePull))
	r.add("PUT /pulls/{number}/merge", http.StatusOK, writing("contents", RoleWrite), onPull((*call).mergePull))
	r.add("PUT /pulls/{number}/update-branch", http.StatusAccepted, take, onPull((*call).updateBranch))
	r.add("GET /pulls/{number}/merge", http.StatusNoContent, read, onPull((*call).checkMerged))
	r.add("GET /pulls/{number}/files", http.StatusOK, read, onPull((*call).listPullFiles))
	r.add("GET /pulls/{number}/commits", http.StatusOK, read, onPull((*call).listPullCommits))
	r.add("GET /pulls/{number}/reviews", http.StatusOK, read, onPull((*call).listReviews))
	r.add("POST /pulls/{number}/reviews", http.StatusOK, take, onPull((*call).createReview))
	r.add("GET /pulls/{number}/reviews/{id}", http.StatusOK, read, onPull((*call).getReview))
	r.add("POST /pulls/{number}/reviews/{id}/events", http.StatusOK, take, onPull((*call).submitReview))
	r.add("PUT /pulls/{number}/reviews/{id}/dismissals", http.StatusOK, write, onPull((*call).dismissReview))
	r.add("GET /pulls/{number}/comments", http.StatusOK, read, onPull((*call).listRemarks))
	r.add("POST /pulls/{number}/comments", http.StatusCreated, take, onPull((*call).createRemark))
	r.add("POST /pulls/{number}/comments/{id}/replies", http.StatusCreated, take, onPull((*call).createRemark))
	r.add("GET /pulls/comments", http.StatusOK, read, (*call).listRepoRemarks)
	r.add("PATCH /pulls/comments/{id}", http.StatusOK, take, onRemark((*call).updateRemark))
	r.add("GET /pulls/comments/{id}/reactions", http.StatusOK, read, onRemark((*call).remarkReactions))
	r.add("POST /pulls/comments/{id}/reactions", http.StatusCreated, take, onRemark((*call).remarkReactions))
	r.add("GET /pulls/{number}/requested_reviewers", http.StatusOK, read, onPull((*call).listRequestedReviewers))
	r.add("POST /pulls/{number}/requested_reviewers", http.StatusCreated, write, onPull((*call).changeRequestedReviewers))
	r.add("DELETE /pulls/{number}/requested_reviewers", http.StatusOK, write, onPull((*call).changeRequestedReviewers))
	r.add("GET /commits/{ref...}/pulls", http.StatusOK, read, (*call).listCommitPulls)
}

func issueRoutes(r routes) {
	read, take, triage, write := reading(issuesOrPulls), writing(issuesOrPulls, RoleRead), writing(issuesOrPulls, RoleTriage), writing(issuesOrPulls, RoleWrite)
	r.add("GET /issues", http.StatusOK, reading("issues"), (*call).listIssues)
	r.add("POST /issues", http.StatusCreated, writing("issues", RoleRead), (*call).createIssue)
	r.add("GET /issues/{number}", http.StatusOK, read, onIssue((*call).getIssue))
	r.add("PATCH /issues/{number}", http.StatusOK, take, onIssue((*call).updateIssue))
	r.add("GET /issues/{number}/events", http.StatusOK, read, onIssue((*call).listIssueEvents))
	r.add("GET /issues/{number}/timeline", http.StatusOK, read, onIssue((*call).listTimeline))
	r.add("GET /issues/{number}/labels", http.StatusOK, read, onIssue((*call).listIssueLabels))
	r.add("POST /issues/{number}/labels", http.StatusOK, triage, onIssue((*call).addIssueLabels))
	r.add("PUT /issues/{number}/labels", http.StatusOK, triage, onIssue((*call).setIssueLabels))
	r.add("DELETE /issues/{number}/labels", http.StatusNoContent, triage, onIssue((*call).clearIssueLabels))
	r.add("DELETE /issues/{number}/labels/{name...}", http.StatusOK, triage, onIssue((*call).removeIssueLabel))
	r.add("GET /issues/{number}/comments", http.StatusOK, read, onIssue((*call).listComments))
	r.add("POST /issues/{number}/comments", http.StatusCreated, take, onIssue((*call).createComment))
	r.add("GET /issues/{number}/reactions", http.StatusOK, read, onIssue((*call).issueReactions))
	r.add("POST /issues/{number}/reactions", http.StatusCreated, take, onIssue((*call).issueReactions))
	r.add("POST /issues/{number}/assignees", http.StatusCreated, triage, onIssue((*call).addAssignees))
	r.add("DELETE /issues/{number}/assignees", http.StatusOK, triage, onIssue((*call).removeAssignees))
	r.add("GET /issues/{number}/assignees/{login}", http.StatusNoContent, read, (*call).checkAssignee)
	r.add("GET /assignees/{login}", http.StatusNoContent, read, (*call).checkAssignee)
	r.add("GET /issues/comments", http.StatusOK, read, (*call).listRepoComments)
	r.add("GET /issues/comments/{id}", http.StatusOK, read, onComment((*call).getComment))
	r.add("PATCH /issues/comments/{id}", http.StatusOK, take, onComment((*call).updateComment))
	r.add("DELETE /issues/comments/{id}", http.StatusNoContent, take, onComment((*call).deleteComment))
	r.add("GET /issues/comments/{id}/reactions", http.StatusOK, read, onComment((*call).commentReactions))
	r.add("POST /issues/comments/{id}/reactions", http.StatusCreated, take, onComment((*call).commentReactions))
	r.add("GET /labels", http.StatusOK, read, (*call).listLabels)
	r.add("POST /labels", http.StatusCreated, write, (*call).createLabel)
	r.add("GET /labels/{name...}", http.StatusOK, read, onLabel((*call).getLabel))
	r.add("PATCH /labels/{name...}", http.StatusOK, write, onLabel((*call).updateLabel))
	r.add("DELETE /labels/{name...}", http.StatusNoContent, write, onLabel((*call).deleteLabel))
	r.add("GET /milestones", http.StatusOK, read, (*call).listMilestones)
	r.add("POST /milestones", http.StatusCreated, write, (*call).createMilestone)
}

func checkRoutes(r routes) {
	r.add("POST /statuses/{ref}", http.StatusCreated, writing("statuses", RoleWrite), (*call).createStatus)
	r.add("GET /statuses/{ref...}", http.StatusOK, reading("statuses"), (*call).listStatuses)
	r.add("GET /commits/{ref...}/statuses", http.StatusOK, reading("statuses"), (*call).listStatuses)
	r.add("GET /commits/{ref...}/status", http.StatusOK, reading("statuses"), (*call).getCombinedStatus)

	read, write := reading("checks"), writing("checks", RoleWrite)
	r.add("GET /commits/{ref...}/check-runs", http.StatusOK, read, (*call).listCheckRuns)
	r.add("GET /commits/{ref...}/check-suites", http.StatusOK, read, (*call).listSuites)
	r.add("POST /check-runs", http.StatusCreated, write, (*call).createCheckRun)
	r.add("GET /check-runs/{id}", http.StatusOK, read, onCheckRun((*call).getCheckRun))
	r.add("PATCH /check-runs/{id}", http.StatusOK, write, onCheckRun((*call).updateCheckRun))
	r.add("POST /check-runs/{id}/rerequest", http.StatusCreated, write, onCheckRun((*call).rerequestCheckRun))
	r.add("GET /check-suites/{id}", http.StatusOK, read, onSuite((*call).getSuite))
	r.add("GET /check-suites/{id}/check-runs", http.StatusOK, read, onSuite((*call).listSuiteRuns))

	read, write = reading("actions"), writing("actions", RoleWrite)
	r.add("GET /actions/runs", http.StatusOK, read, (*call).listRuns)
	r.add("GET /actions/runs/{id}", http.StatusOK, read, onRun((*call).getRun))
	r.add("GET /actions/runs/{id}/jobs", http.StatusOK, read, onRun((*call).listJobs))
	r.add("POST /actions/runs/{id}/cancel", http.StatusAccepted, write, onRun((*call).cancelRun))
	r.add("POST /actions/runs/{id}/rerun", http.StatusCreated, write, onRun((*call).rerun))
	r.add("POST /actions/runs/{id}/rerun-failed-jobs", http.StatusCreated, write, onRun((*call).rerun))
}
