package outbox

import (
	"context"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// CreateLabels makes each label that the rules call for once, so that deleting one is respected. It
// waits for a pull request that someone may want to put one on, since an idle repository needs none.
func (o *Outbox) CreateLabels(ctx context.Context, repo *state.Repo) error {
	if !slices.ContainsFunc(repo.Pulls, func(pr *state.Pull) bool { return repo.QueueOf(pr) != nil && !pr.Dormant }) {
		return nil
	}
	var wanted []message.Label
	for _, b := range repo.Branches() {
		wanted = append(wanted, message.Labels(queue.Gate{Rules: b.Rules, DefaultBranch: b.IsDefault()})...)
	}
	made := func(label message.Label) bool { return slices.Contains(repo.Ledger.Labels, label.Name) }
	if wanted = slices.DeleteFunc(wanted, made); len(wanted) == 0 || o.dryRun {
		return nil
	}
	existing, err := o.github.Labels(ctx)
	if err != nil {
		return err
	}
	for _, label := range wanted {
		if made(label) {
			continue
		}
		if !slices.ContainsFunc(existing, func(name string) bool { return strings.EqualFold(name, label.Name) }) {
			err := o.do(func() error { return o.github.CreateLabel(ctx, github.Label(label)) })
			if err := o.optional("create the label "+label.Name, err); err != nil {
				return err
			}
		}
		repo.Ledger.Labels = append(repo.Ledger.Labels, label.Name)
	}
	return nil
}
