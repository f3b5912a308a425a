package reconcile

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/releasenotes"
	"github.com/submit-queue/submit-queue/internal/repofile"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// recallRules parses the stored rules. Should this version refuse what an earlier one took, they
// count as never read, so that a repaired file can replace them.
func (p *pass) recallRules() (err error) {
	if p.rules, err = config.Parse(p.ledger.Rules.Text); err != nil {
		p.log.Warn("the stored rules are no longer valid", "error", err)
		p.ledger.Rules = state.Rules{}
		p.rules, err = config.Parse(nil)
	}
	return err
}

// readRules brings the rules up to the default branch's tip. If that cannot be done, the rules
// that were last read hold; it fails only when there are none.
func (p *pass) readRules(ctx context.Context) error {
	q := p.queue(p.state.Repository.DefaultBranch)
	err := p.readTip(ctx, q)
	if err == nil && q.Tip != "" && q.Tip != p.ledger.Rules.Commit {
		err = p.loadRules(ctx, q.Tip)
	}
	if err != nil && p.ledger.Rules.Commit == "" {
		return fmt.Errorf("read the rules: %w", err)
	}
	p.note(err)
	return nil
}

func (p *pass) loadRules(ctx context.Context, tip queue.SHA) error {
	source, err := p.rulesFile(ctx, tip)
	if err != nil {
		return err
	}
	stored := &p.ledger.Rules
	stored.Commit, stored.Via, stored.Error = tip, source.Via, ""
	file, problem := parseRules(source)
	stored.Valid = stored.Valid || problem == nil
	switch {
	case problem != nil:
		stored.Error = problem.Error()
		p.log.Warn("the rules file is invalid, so the last good rules hold", "error", problem)
	case !bytes.Equal(source.Content, stored.Text):
		stored.Text, p.rules = source.Content, file
		p.ledger.Stale.MergeBlockers = true
		for _, q := range p.queues {
			q.rules = file.For(string(q.Branch))
			p.conditionsChanged(q)
		}
	}
	return nil
}

// rulesFile reads the rules file of a commit or a tree. It asks git, since the API's "not found"
// cannot tell a missing file from a lagging replica or a lost permission.
func (p *pass) rulesFile(ctx context.Context, at queue.SHA) (repofile.File, error) {
	for _, path := range config.RulesPaths {
		if file, found, err := p.mirror.ReadFile(ctx, at, path, config.MaxRulesSize); err != nil || found {
			return file, err
		}
	}
	return repofile.File{}, nil
}

func parseRules(source repofile.File) (config.File, error) {
	if source.Err != nil {
		return config.File{}, source.Err
	}
	return config.Parse(source.Content)
}

// rulesProblem says what is wrong with the rules file of a tree, or "" if nothing is.
func (p *pass) rulesProblem(ctx context.Context, tree queue.SHA) (string, error) {
	source, err := p.rulesFile(ctx, tree)
	if err != nil {
		return "", err
	}
	if _, problem := parseRules(source); problem != nil {
		return problem.Error(), nil //nolint:nilerr // an invalid file is the answer
	}
	return "", nil
}

// editsRules reports whether changing these files on this branch changes the rules.
func (p *pass) editsRules(q *branch, files []string) bool {
	return q.Branch == p.state.Repository.DefaultBranch &&
		slices.ContainsFunc(files, func(f string) bool {
			return slices.Contains(config.RulesPaths, f) || slices.Contains(p.ledger.Rules.Via, f)
		})
}

// conditionsChanged reads again whatever was ignored under a queue's old rules or protection.
func (p *pass) conditionsChanged(q *branch) {
	q.PushRefused = time.Time{}
	p.forgiveFaults(q)
	for pr := range p.pullsOf(q) {
		pr.Stale.Checks, pr.Stale.Reviews = true, true
	}
	for c := range p.candidatesOf(q) {
		c.Stale = c.State == queue.CandidateRunning
	}
}

const (
	green  = "0e8a16"
	red    = "b60205"
	orange = "d93f0b"
	blue   = "c5def5"
)

// createLabels makes each label that the rules call for once, so that deleting one is respected.
func (p *pass) createLabels(ctx context.Context) error {
	wanted := slices.DeleteFunc(p.wantedLabels(), func(l github.Label) bool { return slices.Contains(p.ledger.Labels, l.Name) })
	if len(wanted) == 0 || p.Settings.DryRun {
		return nil
	}
	existing, err := p.repo.Labels(ctx)
	if err != nil {
		return err
	}
	for _, label := range wanted {
		if slices.Contains(p.ledger.Labels, label.Name) {
			continue
		}
		if !slices.ContainsFunc(existing, func(name string) bool { return strings.EqualFold(name, label.Name) }) {
			if err := p.forgo(p.repo.CreateLabel(ctx, label), "create the label "+label.Name); err != nil {
				return err
			}
		}
		p.ledger.Labels = append(p.ledger.Labels, label.Name)
	}
	return nil
}

func (p *pass) wantedLabels() []github.Label {
	labels := []github.Label{
		{Name: queue.LabelHold, Color: red, Description: "Kept out of the submit queue until /unhold"},
		{Name: queue.LabelNeedsRebase, Color: red, Description: "Conflicts with its base branch"},
		{Name: queue.LabelCritical, Color: orange, Description: "Goes first and alone in the submit queue"},
		{Name: queue.LabelHigh, Color: orange, Description: "Goes ahead in the submit queue"},
		{Name: queue.LabelLow, Color: blue, Description: "Lets others go ahead in the submit queue"},
	}
	for _, stored := range p.state.Queues {
		q := p.queues[stored.Branch]
		for _, name := range p.gate(q).Required() {
			labels = append(labels, github.Label{Name: name, Color: green, Description: "Needed to join the submit queue; a push takes it off"})
		}
		if q.rules.ReleaseNotes {
			labels = append(labels,
				github.Label{Name: releasenotes.LabelNote, Color: blue, Description: "Has a release note"},
				github.Label{Name: releasenotes.LabelNone, Color: blue, Description: "Needs no release note"},
				github.Label{Name: releasenotes.LabelActionRequired, Color: orange, Description: "Has a release note that users must act on"},
				github.Label{Name: releasenotes.LabelNeeded, Color: red, Description: "Needs a release-note block, or /release-note-none"})
		}
	}
	return labels
}
