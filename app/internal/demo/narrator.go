package demo

import (
	"bufio"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/app/internal/demo/stage"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// narrator is the script that tells what the queue does, and keeps the score.
type narrator struct {
	*printer
	stage *stage.Stage

	titles map[queue.Number]string
	// running holds what each run under way tests, and overtaken the latest merge that it lacks.
	running         map[queue.CandidateID][]queue.Number
	overtaken       map[queue.CandidateID]queue.Number
	merged, ejected []queue.Number
	runs, flakes    int
}

func newNarrator(s *stage.Stage, o Options) *narrator {
	return &narrator{
		printer: &printer{out: o.Out, color: o.Color, began: time.Now()}, stage: s,
		titles: map[queue.Number]string{}, running: map[queue.CandidateID][]queue.Number{}, overtaken: map[queue.CandidateID]queue.Number{},
	}
}

// open opens a pull request, and remembers its title.
func (n *narrator) open(p stage.Proposal) (queue.Number, error) {
	number, err := n.stage.Open(p)
	n.titles[number] = p.Title
	return number, err
}

// Started tells what a run tests.
func (n *narrator) Started(c *state.Candidate) error {
	if _, told := n.running[c.ID]; told { // its push is being tried again
		return nil
	}
	n.running[c.ID] = c.PRs
	n.runs++
	what := stage.Branch + " + " + numbers(c.PRs)
	if c.Purpose == queue.PurposeProbe {
		what = stage.Branch + " alone, before anyone is blamed"
	}
	n.event(blue, "testing", runName(c.ID), what)
	return n.err
}

// Happened tells a moment of the queue's history.
func (n *narrator) Happened(m state.Moment) error {
	switch pr := m.PR.String(); m.Kind {
	case state.MomentQueued:
		n.event(plain, "queued", pr, n.titles[m.PR])
	case state.MomentRun:
		n.ended(m)
	case state.MomentMerged:
		n.merged = append(n.merged, m.PR)
		for id, prs := range n.running {
			if !slices.Contains(prs, m.PR) {
				n.overtaken[id] = m.PR
			}
		}
		n.event(boldGreen, "merged", pr, m.Subject)
	case state.MomentEjected:
		n.ejected = append(n.ejected, m.PR)
		n.event(boldRed, "ejected", pr, n.titles[m.PR])
		return n.evidence(m.PR)
	case state.MomentLeft:
		n.event(yellow, "left", pr, strings.ReplaceAll(message.Departure(m.Subject), "`", ""))
	case state.MomentFlake:
		n.flakes++
		n.event(yellow, "flake", runName(m.Candidate), "its code has passed since, so nobody is blamed")
	case state.MomentBroken:
		n.event(boldRed, "broken", stage.Branch, "it fails on its own, so nobody is ejected")
	case state.MomentRepaired:
		n.event(green, "repaired", stage.Branch, "it passes again")
	case state.MomentFrozen:
		n.event(yellow, "frozen", stage.Branch, strings.TrimSuffix("by "+string(m.Actor)+": "+m.Subject, ": "))
	case state.MomentUnfrozen:
		n.event(green, "unfrozen", stage.Branch, "the queue moves again")
	default:
	}
	return n.err
}

func (n *narrator) ended(m state.Moment) {
	switch run := runName(m.Candidate); queue.CandidateState(m.Subject) {
	case queue.CandidatePassed:
		var catch string
		if pr, ok := n.overtaken[m.Candidate]; ok {
			catch = "but without " + pr.String() + ", which has merged since"
		}
		n.event(green, "passed", run, catch)
	case queue.CandidateFailed:
		n.event(red, "failed", run, n.complaint(m.Commit))
	default:
		n.event(faint, "cancelled", run, "its result is no longer needed")
	}
	delete(n.running, m.Candidate)
	delete(n.overtaken, m.Candidate)
}

// complaint returns the line of a failed run's log that says what went wrong, if there is one.
func (n *narrator) complaint(commit queue.SHA) string {
	check, err := n.stage.Check(string(commit), ciCheck)
	if err != nil {
		return ""
	}
	page, err := http.Get(check.Page)
	if err != nil {
		return ""
	}
	defer page.Body.Close()
	for lines := bufio.NewScanner(page.Body); lines.Scan(); {
		if complaint, ok := strings.CutPrefix(lines.Text(), "FAIL "); ok {
			return complaint
		}
	}
	return ""
}

// evidence tells why a pull request was ejected.
func (n *narrator) evidence(number queue.Number) error {
	live, err := n.stage.State()
	if err != nil {
		return err
	}
	i := slices.IndexFunc(live.Pulls, func(p *state.Pull) bool { return p.Number == number })
	if i < 0 || live.Pulls[i].Ejection == nil {
		return n.err
	}
	ejection := live.Pulls[i].Ejection
	var runs []string
	for _, run := range ejection.Runs {
		runs = append(runs, fmt.Sprint(run.Candidate))
	}
	n.aside(fmt.Sprintf("it failed in runs %s; %s is green without it", strings.Join(runs, ", "), stage.Branch))
	if ejection.Clash != 0 {
		n.aside("it clashes with " + ejection.Clash.String())
	}
	return n.err
}

// waiting tells why a pull request is not in the queue, in the words of its check.
func (n *narrator) waiting(p *state.Pull) {
	n.event(yellow, "waiting", p.Number.String(), p.Title)
	n.aside(strings.ReplaceAll(message.Brief(p.Blockers[0]), "`", ""))
}

func runName(id queue.CandidateID) string { return fmt.Sprint("run ", id) }

func numbers(prs []queue.Number) string {
	words := make([]string, len(prs))
	for i, pr := range prs {
		words[i] = pr.String()
	}
	return strings.Join(words, " ")
}
