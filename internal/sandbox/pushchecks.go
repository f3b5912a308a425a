package sandbox

import (
	"bytes"

	"github.com/submit-queue/submit-queue/internal/sandbox/internal/odb"
)

// scan does what GitHub does with the content of a push to a branch, whatever its rules.
func (s *Sandbox) scan(repo *repository, to *odb.Commit) *rejection {
	switch {
	case to == nil:
		return nil
	case s.quirks.WorkflowCheckTimesOut:
		return &rejection{reason: "Unable to determine if workflow can be created or updated due to timeout; `workflows` scope may be required."}
	case s.quirks.Secret != "" && repo.brings(to, s.quirks.Secret):
		return &rejection{"push declined due to repository rule violations", []string{
			"error: GH013: Repository rule violations found.", "- GITHUB PUSH PROTECTION", "- Push cannot contain secrets",
		}}
	default:
		return nil
	}
}

// brings reports whether a commit that the default branch lacks writes a file with that text in it.
func (r *repository) brings(to *odb.Commit, text string) bool {
	commits, _ := to.Since(r.tip(r.defaultBranch))
	for _, c := range commits {
		for _, change := range r.git.Diff(c.ParentTree(), c.Tree) {
			if _, content := r.git.Read(change.New); bytes.Contains(content, []byte(text)) {
				return true
			}
		}
	}
	return false
}
