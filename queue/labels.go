package queue

import (
	"regexp"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/config"
)

// The labels that have a meaning of their own, whatever the rules require.
const (
	LabelLGTM               = "lgtm"
	LabelApproved           = "approved"
	LabelHold               = "do-not-merge/hold"
	LabelNeedsRebase        = "needs-rebase"
	LabelCritical           = "queue/critical-fix"
	LabelHigh               = "queue/high"
	LabelLow                = "queue/low"
	LabelAlone              = "queue/alone"
	LabelCherryPickApproved = "cherry-pick-approved"
	LabelNoteNeeded         = "do-not-merge/release-note-label-needed"
)

// PriorityLabels lists the labels that give a priority, with our own spelling first.
// The other spellings are those of Kubernetes' submit queue.
func PriorityLabels(p Priority) []string {
	switch p {
	case PriorityCritical:
		return []string{LabelCritical}
	case PriorityHigh:
		return []string{LabelHigh, "queue/multiple-rebases", "queue/fix", "queue/blocks-others"}
	case PriorityLow:
		return []string{LabelLow}
	default:
		return nil
	}
}

// Priority gives the pull request's priority. In a freeze, a critical fix is exempt only on the
// word of a maintainer, so anyone else's ranks as high.
func (r *Record) Priority(frozen bool) Priority {
	critical := r.HasLabel(LabelCritical)
	switch {
	case critical && (r.CriticalBy >= RoleMaintain || r.CriticalBy >= RoleWrite && !frozen):
		return PriorityCritical
	case critical || slices.ContainsFunc(PriorityLabels(PriorityHigh), r.HasLabel):
		return PriorityHigh
	case r.HasLabel(LabelLow):
		return PriorityLow
	default:
		return PriorityNormal
	}
}

var methodLabel = regexp.MustCompile(`^(?:queue/|tide/)?merge-method[-/](merge|squash|rebase)$`)

// method gives the merge method that the labels choose, else the fallback.
// When labels disagree it returns them too.
func (p PullRequest) method(fallback config.Method) (method config.Method, disagreeing []string) {
	var labels []string
	chosen := map[config.Method]bool{}
	method = fallback
	for _, label := range p.Labels {
		if m := methodLabel.FindStringSubmatch(strings.ToLower(label)); m != nil {
			method = config.Method(m[1])
			chosen[method] = true
			labels = append(labels, label)
		}
	}
	if len(chosen) > 1 {
		return fallback, labels
	}
	return method, nil
}
