package sandbox

import (
	"net/http"

	"github.com/submit-queue/submit-queue/internal/sandbox/internal/odb"
)

// No endpoint protects a branch yet, so every branch is unprotected.

type grant struct{}

type protectionSummaryJSON struct {
	Enabled bool `json:"enabled"`
}

func (r *repository) isProtected(string) bool                        { return false }
func (r *repository) protectionSummary(string) protectionSummaryJSON { return protectionSummaryJSON{} }
func (s *Sandbox) dismissStale(*pull, *account)                      {}
func (s *Sandbox) judgeProtected(*repository, principal, string, *odb.Commit, *odb.Commit) *rejection {
	return nil
}

func (p *pull) mergeableState() string {
	if p.trial.commit == nil {
		return "dirty"
	}
	return "clean"
}

func protectionRoutes(r routes) {
	r.add("GET /branches/{branch...}/protection", http.StatusOK, need{permissions: "administration", role: RoleAdmin}, func(*call) (any, error) {
		return nil, refuse(http.StatusNotFound, "Branch not protected")
	})
	r.add("GET /rules/branches/{branch...}", http.StatusOK, reading("metadata"), func(*call) (any, error) { return []null{}, nil })
}
