package app

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"

	"github.com/submit-queue/submit-queue/internal/view"
	"github.com/submit-queue/submit-queue/queue"
)

type whyCmd struct {
	PR       string `arg:"" name:"PR" help:"The pull request's number, or its address on GitHub."`
	apiFlags `embed:""`
}

var pullArgument = regexp.MustCompile(`^(?:#?|https?://[^/]+/([^/]+/[^/]+)/pull/)([0-9]{1,9})(?:[/?#].*)?$`)

// parsePullArgument reads a pull request's number, or its address, which also names the repository.
func parsePullArgument(text string) (repo string, n queue.Number, err error) {
	parts := pullArgument.FindStringSubmatch(text)
	if parts == nil {
		return "", 0, errors.New("name the pull request by its number, such as 123, or by its address on GitHub")
	}
	number, err := strconv.Atoi(parts[2])
	return parts[1], queue.Number(number), err
}

// Run says where a pull request stands.
func (c *whyCmd) Run(ctx context.Context, out streams) error {
	repo, number, err := parsePullArgument(c.PR)
	if err != nil {
		return err
	}
	c.Repo = cmp.Or(repo, c.Repo)
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	p, err := api.Pull(ctx, number)
	if err != nil {
		return err
	}
	return c.show(out.Out, p, func(t terminal) { explainPull(t, p) })
}

func explainPull(t terminal, p view.Pull) {
	t.line("%v %v\n\n%v\n%v", p.Number, p.Title, p.Headline, p.Lead)
	if p.Position > 0 {
		t.line("Place: %v of %v. Merges: %v.", p.Position, p.Depth, p.Due)
	}
	t.reasons("-", p.Reasons)
	t.reasons("!", slices.Concat(p.Banners, p.Notes))
	for i, e := range p.Evidence {
		if i == 0 {
			t.line("\nEvidence")
		}
		t.line("  candidate %v\t%v\t%v\t%v", e.Candidate, e.PRs, describeChecks([]view.Check{e.Check}), e.Check.URL)
	}
	for _, run := range p.ClearedBy {
		t.line("  candidate %v\t%v\t%v\tpassed without it", run.ID, run.PRs, describeChecks(run.Checks))
	}
	if r := p.Receipt; r != nil {
		t.line("\nReceipt\n  Approved head\t%v", r.Head)
		if r.NoRun() {
			t.line("  Needed no run\t%v", r.Tested)
		} else {
			t.line("  Tested commit\t%v\n  Checks\t%v", r.Tested, describeChecks(r.Checks))
		}
		for _, check := range r.Spared {
			t.line("  Not run\t%v %v", check.Name, check.Why)
		}
		t.line("  Landed as\t%v", r.After)
	}
	const latest = 10
	for i, e := range p.Timeline[:min(len(p.Timeline), latest)] {
		if i == 0 {
			t.line("\nLately")
		}
		t.line("  %v\t%v", view.Ago(e.At, p.Now), e.Text)
	}
}
