package cherrypick

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

const labelPrefix = "cherrypick/"

// Target returns the branch that a label asks for a pick to, or "" if it is another kind of label.
func Target(label string) queue.Branch {
	if n := len(labelPrefix); len(label) > n && strings.EqualFold(label[:n], labelPrefix) {
		return queue.Branch(label[n:])
	}
	return ""
}

// headBranch gives the nth name for a pick's branch, counting from 1.
func headBranch(source queue.Number, pick *store.Pick, n int) queue.Branch {
	version := ""
	if n > 1 {
		version = fmt.Sprint("-v", n)
	}
	if pick.Revert {
		return queue.Branch(fmt.Sprintf("revert-%d%s", source, version))
	}
	return queue.Branch(fmt.Sprintf("cherry-pick-%d%s-to-%s", source, version, pick.Branch))
}

// isNameOf reports whether head is any of the names for a pick's branch.
func isNameOf(head queue.Branch, source queue.Number, pick *store.Pick) bool {
	for n := 1; n <= maxNames; n++ {
		if head == headBranch(source, pick, n) {
			return true
		}
	}
	return false
}

var headBranchName = regexp.MustCompile(`^(?:cherry-pick-(\d{1,9})(?:-v\d+)?-to-.+|revert-(\d{1,9})(?:-v\d+)?)$`)

// SourceOf returns the pull request that a branch is named as a pick or a revert of, or 0.
func SourceOf(head queue.Branch) queue.Number {
	match := headBranchName.FindStringSubmatch(string(head))
	if match == nil {
		return 0
	}
	n, _ := strconv.Atoi(match[1] + match[2]) // one of them is a few digits, and the other empty
	return queue.Number(n)
}
