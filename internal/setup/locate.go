package setup

import (
	"context"
	"errors"
	"net/url"
	"os/exec"
	"regexp"
	"strings"

	"github.com/submit-queue/submit-queue/queue"
)

// Location names a repository.
type Location struct {
	Host  string // without a port; empty when only OWNER/REPO was given
	Owner queue.Login
	Name  string
}

func (l Location) String() string { return string(l.Owner) + "/" + l.Name }

// On reports whether the repository can be on the GitHub at that address.
func (l Location) On(githubURL string) bool {
	u, err := url.Parse(githubURL)
	return l.Host == "" || err == nil && strings.EqualFold(strings.TrimPrefix(l.Host, "ssh."), u.Hostname())
}

var (
	scpStyle     = regexp.MustCompile(`^(?:[^@/]+@)?([^:/]+):(.*)$`)
	ownerAndName = regexp.MustCompile(`^/?([\w-][\w.-]*)/([\w.-]+?)(?:\.git)?/?$`)
)

// ParseLocation reads OWNER/REPO, or a repository's address in any form that git takes.
func ParseLocation(text string) (Location, error) {
	host, path := "", text
	if u, err := url.Parse(text); err == nil && u.Host != "" {
		host, path = u.Hostname(), u.Path
	} else if parts := scpStyle.FindStringSubmatch(text); parts != nil {
		host, path = parts[1], parts[2]
	}
	parts := ownerAndName.FindStringSubmatch(path)
	if parts == nil { // the text stays out of the error, since an address may hold a password
		return Location{}, errors.New("name the repository as OWNER/REPO, such as acme/widgets")
	}
	return Location{Host: host, Owner: queue.Login(parts[1]), Name: parts[2]}, nil
}

// RemoteLocation finds the repository that a folder was cloned from. In a fork's clone,
// the remote "upstream" is the one with the queue.
func RemoteLocation(ctx context.Context, dir string) (Location, error) {
	for _, remote := range []string{"upstream", "origin"} {
		if address, err := askGit(ctx, "-C", dir, "remote", "get-url", remote); err == nil {
			if location, err := ParseLocation(address); err == nil && location.Host != "" {
				return location, nil
			}
		}
	}
	return Location{}, errors.New("no git remote here points at GitHub; name the repository as OWNER/REPO")
}

// CloneRoot is the top of the clone that holds the working folder, or else the folder itself.
func CloneRoot(ctx context.Context) string {
	if up, err := askGit(ctx, "rev-parse", "--show-cdup"); err == nil && up != "" {
		return up
	}
	return "."
}

func askGit(ctx context.Context, args ...string) (string, error) {
	out, err := exec.CommandContext(ctx, "git", args...).Output()
	return strings.TrimSpace(string(out)), err
}
