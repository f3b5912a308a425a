package state

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/submit-queue/submit-queue/queue"
)

const pickLabelPrefix = "cherrypick/"

// MaxPickNames is how many names a pick's branch may try.
const MaxPickNames = 20

// PickTarget returns the branch that a label asks for a pick to, or "" if it is another kind of label.
func PickTarget(label string) queue.Branch {
	if n := len(pickLabelPrefix); len(label) > n && strings.EqualFold(label[:n], pickLabelPrefix) {
		return queue.Branch(label[n:])
	}
	return ""
}

// BranchName gives the nth name for a pick's branch, counting from 1.
func (pick *Pick) BranchName(source queue.Number, n int) queue.Branch {
	version := ""
	if n > 1 {
		version = fmt.Sprint("-v", n)
	}
	if pick.Revert {
		return queue.Branch(fmt.Sprintf("revert-%d%s", source, version))
	}
	return queue.Branch(fmt.Sprintf("cherry-pick-%d%s-to-%s", source, version, pick.Branch))
}

// mayBeNamed reports whether head is any of the names for a pick's branch.
func (pick *Pick) mayBeNamed(source queue.Number, head queue.Branch) bool {
	for n := 1; n <= MaxPickNames; n++ {
		if head == pick.BranchName(source, n) {
			return true
		}
	}
	return false
}

var pickBranchName = regexp.MustCompile(`^(?:cherry-pick-(\d{1,9})(?:-v\d+)?-to-.+|revert-(\d{1,9})(?:-v\d+)?)$`)

// PickSourceOf returns the pull request that a branch is named as a pick or a revert of, or 0.
func PickSourceOf(head queue.Branch) queue.Number {
	match := pickBranchName.FindStringSubmatch(string(head))
	if match == nil {
		return 0
	}
	n, _ := strconv.Atoi(match[1] + match[2]) // one of them is a few digits, and the other empty
	return queue.Number(n)
}
