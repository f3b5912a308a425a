package faults

import (
	"strings"
	"time"
)

const (
	dotGitHub        = "acme/.github"
	organizationFile = ".github/submit-queue-org.yaml"
	// A commit to that file whose message is one of these and a repository opens or closes a freeze window there.
	freezing, thawing = "Freeze ", "Thaw "
)

// overrideFor begins an override for one repository.
func overrideFor(repo string) string {
	return "- repositories: [" + strings.TrimPrefix(repo, "acme/") + "]\n"
}

// inheritedRules gives the text of the organization's first override for a repository, if any.
func (h hub) inheritedRules(repo string) string {
	if _, inherits := h.Files(repo, "main")[heirFile]; !inherits {
		return ""
	}
	_, rest, _ := strings.Cut(h.Files(dotGitHub, "main")[organizationFile], overrideFor(repo))
	rules, _, _ := strings.Cut(rest, "\n- ")
	return rules + "\n"
}

// heirFile is all that a repository begins with if its rules are the organization's.
const heirFile = "INHERITS"

// noteWindow puts a push to .github into the chronicle of the repository that it freezes or thaws. It
// never counts as acknowledged, since the delivery says nothing until the file has been read. It needs the lock.
func (w *witness) noteWindow(p payload) {
	for prefix, v := range map[string]verb{freezing: frozen, thawing: thawed} {
		if repo, ok := strings.CutPrefix(strings.TrimSpace(p.Commit.Message), prefix); ok {
			r := w.record(repo)
			r.acts = append(r.acts, act{order: len(r.acts), verb: v, who: p.Sender.Login, seen: time.Now()})
		}
	}
}
