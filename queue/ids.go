package queue

import (
	"strconv"
	"strings"
)

// SHA is the full id of a git commit or tree.
type SHA string

// Short abbreviates the id for people.
func (s SHA) Short() string { return string(s[:min(len(s), 7)]) }

// Number identifies a pull request or an issue within its repository.
type Number int

// String gives the number as GitHub links it: "#7".
func (n Number) String() string { return "#" + strconv.Itoa(int(n)) }

// Branch is the name of a branch, without "refs/heads/".
type Branch string

// Login names a GitHub account.
type Login string

// Is reports whether both logins name one account. GitHub ignores their case.
func (l Login) Is(other Login) bool { return strings.EqualFold(string(l), string(other)) }

// AppID identifies a GitHub App.
type AppID int64

// CandidateID identifies a candidate within its repository. Ids start at 1 and are never reused.
type CandidateID int64

// RepoID identifies a repository, across renames and transfers.
type RepoID int64

// InstallationID identifies the App's installation on one account.
type InstallationID int64

// CommentID identifies a comment.
type CommentID int64

// CheckRunID identifies a check run.
type CheckRunID int64

// Repository says where a repository is and which installation reaches it.
type Repository struct {
	ID            RepoID         `json:"id"`
	Installation  InstallationID `json:"installation"`
	Owner         Login          `json:"owner"`
	Name          string         `json:"name"`
	DefaultBranch Branch         `json:"default_branch,omitempty"`
	Private       bool           `json:"private,omitempty"`
	Archived      bool           `json:"archived,omitempty"`
}

// FullName gives the repository as "owner/name".
func (r Repository) FullName() string { return string(r.Owner) + "/" + r.Name }
