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
