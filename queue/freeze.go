package queue

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

// FreezeSource is what froze a branch.
type FreezeSource string

// The sources of a freeze.
const (
	FreezeCommand FreezeSource = "command"
	FreezeWindow  FreezeSource = "window"
	FreezeIssue   FreezeSource = "issue"
)

// Freeze stops all but critical fixes from starting or landing on a branch.
type Freeze struct {
	Source FreezeSource `json:"source"`
	By     Login        `json:"by,omitempty"`
	Reason string       `json:"reason,omitempty"`
	Until  time.Time    `json:"until,omitzero"`
	Issue  Number       `json:"issue,omitempty"`
}

var branchInTitle = regexp.MustCompile(`(?i)\bbranch:"?([^\s",]+)`)

// BlocksBranch reports whether a merge blocker with this title freezes the branch. As in Tide, a
// title that names branches as "branch:NAME" freezes only those, and any other freezes all.
func BlocksBranch(title string, branch Branch) bool {
	named := branchInTitle.FindAllStringSubmatch(title, -1)
	return len(named) == 0 || slices.ContainsFunc(named, func(m []string) bool { return Branch(strings.TrimRight(m[1], ".:;)]")) == branch })
}
