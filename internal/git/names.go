package git

import (
	"fmt"
	"regexp"

	"github.com/submit-queue/submit-queue/queue"
)

const heads = "refs/heads/"

var (
	fullSHA = regexp.MustCompile(`^[0-9a-f]{40}$`)
	// What git-check-ref-format(1) forbids below refs/heads/.
	badBranch = regexp.MustCompile(`^$|[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|^[/.]|/\.|[/.]$|\.lock(/|$)`)
)

// noCommit is how git and GitHub spell "absent". In a refspec it would delete the branch.
const noCommit queue.SHA = "0000000000000000000000000000000000000000"

func checkSHAs(shas ...queue.SHA) error {
	for _, sha := range shas {
		if !fullSHA.MatchString(string(sha)) || sha == noCommit {
			return fmt.Errorf("%w: %q is not a full commit id", ErrInvalid, sha)
		}
	}
	return nil
}

// ref gives a branch's full name, which git cannot take for an option, a tag or a pattern.
func ref(branch queue.Branch) (string, error) {
	if badBranch.MatchString(string(branch)) {
		return "", fmt.Errorf("%w: %q is not a branch name", ErrInvalid, branch)
	}
	return heads + string(branch), nil
}

func texts(shas []queue.SHA) []string {
	out := make([]string, len(shas))
	for i, sha := range shas {
		out[i] = string(sha)
	}
	return out
}
