package github

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"

	"github.com/submit-queue/submit-queue/queue"
)

// The queue's own types for GitHub's things.
type (
	// RepoID identifies a repository.
	RepoID = queue.RepoID
	// InstallationID identifies an installation of the App.
	InstallationID = queue.InstallationID
	// CommentID identifies a comment.
	CommentID = queue.CommentID
	// CheckRunID identifies a check run.
	CheckRunID = queue.CheckRunID
	// Repository says where a repository is.
	Repository = queue.Repository
)

type repositoryJSON struct {
	ID            RepoID       `json:"id"`
	Owner         account      `json:"owner"`
	Name          string       `json:"name"`
	DefaultBranch queue.Branch `json:"default_branch"`
	Private       bool         `json:"private"`
	Archived      bool         `json:"archived"`
	// GitHub leaves these out for callers who may not write.
	AllowMerge  *bool `json:"allow_merge_commit"`
	AllowSquash *bool `json:"allow_squash_merge"`
	AllowRebase *bool `json:"allow_rebase_merge"`
	// Permissions are a person's own.
	Permissions struct{ Admin, Maintain, Push, Triage bool } `json:"permissions"`
}

func (r repositoryJSON) repository(installation InstallationID) Repository {
	return Repository{
		ID: r.ID, Installation: installation, Owner: r.Owner.Login, Name: r.Name,
		DefaultBranch: r.DefaultBranch, Private: r.Private, Archived: r.Archived,
	}
}

// Repo acts on one repository. It never changes, and is safe for concurrent use.
type Repo struct {
	repository Repository
	client     *client
	app        *App    // nil when a person is calling
	tokens     *tokens // for git; nil too
}

// Repo returns a handle that acts through the repository's installation. It makes no call.
func (a *App) Repo(repository Repository) *Repo {
	own := *a.installation(repository.Installation)
	own.repo = repository.ID
	return &Repo{repository: repository, client: &own, app: a, tokens: own.transport.tokens}
}

// Repository is the repository that the handle was made for.
func (r *Repo) Repository() Repository { return r.repository }

func repoPath(owner queue.Login, name string) string {
	return "repos/" + segment(owner) + "/" + segment(name)
}

// path is the address of something in the repository. Users' text must already be escaped.
func (r *Repo) path(format string, args ...any) string {
	return repoPath(r.repository.Owner, r.repository.Name) + fmt.Sprintf(format, args...)
}

// isOurs reports whether id is the App that the handle acts as.
func (r *Repo) isOurs(id queue.AppID) bool { return r.app != nil && id == r.app.id }

// URL is the repository's page.
func (r *Repo) URL() string {
	return r.client.transport.host.web + "/" + segment(r.repository.Owner) + "/" + segment(r.repository.Name)
}

// GitURL is where git fetches and pushes. It holds no credentials.
func (r *Repo) GitURL() string { return r.URL() + ".git" }

// Tip returns the commit that a branch points at, or [ErrNotFound].
func (r *Repo) Tip(ctx context.Context, branch queue.Branch) (queue.SHA, error) {
	ref, err := get[struct {
		Object struct {
			SHA queue.SHA `json:"sha"`
		} `json:"object"`
	}](ctx, r.client, r.path("/git/ref/heads/%s", segments(branch)))
	if refusal(err, http.StatusConflict) != nil {
		return "", fmt.Errorf("%w: the repository is empty", ErrNotFound)
	}
	return ref.Object.SHA, err
}

// maxFileBytes is the most that GitHub's contents endpoint puts in JSON.
const maxFileBytes = 1 << 20

type contentJSON struct {
	Type    string `json:"type"`
	Path    string `json:"path"`
	Size    int    `json:"size"`
	Content []byte `json:"content"`
}

func (r *Repo) contentsPath(path, ref string) string {
	return r.path("/contents/%s?ref=%s", segments(path), url.QueryEscape(ref))
}

// wrongShape reports whether a file was found where a folder was expected, or the reverse.
func wrongShape(err error) bool {
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	return ok && mismatch.Field == ""
}

// File reads a file at a branch or a commit. It returns [ErrNotFound] if there is none, and
// [ErrTooLarge] if it has more than limit bytes or more than a megabyte.
func (r *Repo) File(ctx context.Context, path, ref string, limit int) ([]byte, error) {
	file, err := get[contentJSON](ctx, r.client, r.contentsPath(path, ref))
	limit = min(limit, maxFileBytes)
	switch {
	case wrongShape(err), err == nil && file.Type != "file":
		return nil, fmt.Errorf("%w: %s is not a file", ErrNotFound, path)
	case err != nil:
		return nil, err
	case file.Size > limit:
		return nil, fmt.Errorf("%w: %s has %d bytes and the limit is %d", ErrTooLarge, path, file.Size, limit)
	}
	return file.Content, nil
}

// Files lists the paths of the files directly in a folder. A missing folder has none.
func (r *Repo) Files(ctx context.Context, folder, ref string) ([]string, error) {
	entries, err := get[[]contentJSON](ctx, r.client, r.contentsPath(folder, ref))
	if wrongShape(err) || errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	var paths []string
	for _, entry := range entries {
		if entry.Type == "file" {
			paths = append(paths, entry.Path)
		}
	}
	return paths, err
}

// HasFolder reports whether a commit has a folder.
func (r *Repo) HasFolder(ctx context.Context, commit queue.SHA, folder string) (bool, error) {
	_, err := get[[]contentJSON](ctx, r.client, r.contentsPath(folder, string(commit)))
	if wrongShape(err) || errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// HasFile reports whether a commit has one of some files, which are in one folder. A link counts.
func (r *Repo) HasFile(ctx context.Context, commit queue.SHA, paths []string) (bool, error) {
	entries, err := get[[]contentJSON](ctx, r.client, r.contentsPath(path.Dir(paths[0]), string(commit)))
	// A replica that has yet to hear of the commit answers 404 too.
	if wrongShape(err) || errors.Is(err, ErrNotFound) && !mentions(err.Error(), "no commit found") {
		return false, nil
	}
	return slices.ContainsFunc(entries, func(entry contentJSON) bool { return slices.Contains(paths, entry.Path) }), err
}

var roles = map[string]queue.Role{
	"read": queue.RoleRead, "triage": queue.RoleTriage, "write": queue.RoleWrite,
	"maintain": queue.RoleMaintain, "admin": queue.RoleAdmin,
}

// Role returns a person's access. Strangers have [queue.RoleRead] on a public repository.
func (r *Repo) Role(ctx context.Context, login queue.Login) (queue.Role, error) {
	access, err := get[struct {
		Permission string `json:"permission"`
		RoleName   string `json:"role_name"`
	}](ctx, r.client, r.path("/collaborators/%s/permission", segment(login)))
	if errors.Is(err, ErrNotFound) {
		return queue.RoleNone, r.confirmNobody(ctx, login, err)
	}
	// A custom role has a name of its own, and the permission of the role that it extends.
	return max(roles[access.RoleName], roles[access.Permission]), err
}

// confirmNobody returns nil if a role was not found because there is no such person. Everyone who
// exists has a role, if only "none", and to take a writer for a stranger would lose their hold.
func (r *Repo) confirmNobody(ctx context.Context, login queue.Login, notFound error) error {
	if login == "" || mentions(notFound.Error(), "is not a user") {
		return nil
	}
	_, err := get[account](ctx, r.client, "users/"+segment(login))
	if err != nil {
		return ignoreNotFound(err)
	}
	return fmt.Errorf("GitHub answered 404 when asked for the role of %s, who exists", login)
}
