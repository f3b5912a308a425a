package github

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

// pulseJSON is a pull request, with the repository that GitHub embeds in it.
type pulseJSON struct {
	Number    queue.Number `json:"number"`
	UpdatedAt time.Time    `json:"updated_at"`
	Head      struct {
		SHA queue.SHA `json:"sha"`
	} `json:"head"`
	Base struct {
		Repo struct {
			PushedAt   time.Time `json:"pushed_at"`
			OpenIssues int       `json:"open_issues_count"` // pull requests included
		} `json:"repo"`
	} `json:"base"`
}

// Pulse gives a digest that changes when a pull request is updated, a branch is pushed to, or an issue
// is opened or closed. It takes one conditional call, whatever the size of the repository. Checks and
// protection are not in it, and it stays the same while there has never been a pull request.
func (r *Repo) Pulse(ctx context.Context) (string, error) {
	latest, err := get[[]pulseJSON](ctx, r.client, r.path("/pulls?state=all&sort=updated&direction=desc&per_page=5"))
	if err != nil {
		return "", err
	}
	text, err := json.Marshal(struct {
		Repository Repository
		Latest     []pulseJSON
	}{r.repository, latest})
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:12]), err
}
