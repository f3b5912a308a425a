package setup

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/wildcard"
	"github.com/submit-queue/submit-queue/internal/workflow"
	"github.com/submit-queue/submit-queue/queue"
)

// checkChoice is which checks a draft names.
type checkChoice struct {
	// Queue must pass on a candidate. Inherited says that they are just the branch's required checks.
	Queue     []string
	Inherited bool
	// SomePulls are those of Queue that a path filter keeps from some pull requests, and OnPulls the rest.
	SomePulls, OnPulls []string
	// Others were seen, but not chosen.
	Others []string
	notes  []string
}

// chooseChecks takes the branch's required checks, else those that have always run, else the jobs
// that the workflows always run. It leaves out those that only make sense on a pull request.
func (s Survey) chooseChecks() checkChoice {
	var required []string
	for _, check := range (queue.Gate{Protection: s.Protection}).QueueChecks() {
		required = append(required, check.Name)
	}
	seen := ranNames(slices.Concat(s.OnBranch, slices.Concat(s.OnPulls...)))
	c := checkChoice{Queue: slices.DeleteFunc(slices.Clone(required), s.headOnly)}
	if len(c.Queue) > 0 {
		c.Inherited = len(c.Queue) == len(required)
	} else {
		if c.Queue = s.regulars(seen); len(c.Queue) == 0 {
			c.Queue, c.notes = s.declared()
		}
		c.OnPulls, c.SomePulls = partition(c.Queue, func(check string) bool {
			sources := s.sources(check)
			return len(sources) == 0 || slices.ContainsFunc(sources, func(from source) bool { return !from.FiltersPulls() })
		})
	}
	_, c.Others = partition(seen, func(name string) bool {
		return slices.ContainsFunc(c.Queue, func(pattern string) bool { return wildcard.Match(pattern, name) })
	})
	return c
}

// regulars picks the checks that a candidate can be expected to run, with a pattern for a matrix.
// A check on the branch alone is likely a deployment, and one on pull requests alone a review bot.
func (s Survey) regulars(seen []string) []string {
	chosen := slices.DeleteFunc(slices.Clone(seen), func(check string) bool {
		missed := slices.ContainsFunc(s.OnPulls, func(checks []queue.Check) bool { return !holds(ranNames(checks), check) })
		return missed || s.headOnly(check) || slices.ContainsFunc(s.sources(check), func(from source) bool { return from.job.SkipsCandidates() })
	})
	onBranch := ranNames(s.OnBranch)
	if everywhere, _ := partition(chosen, func(check string) bool { return holds(onBranch, check) }); len(everywhere) > 0 {
		chosen = everywhere
	}
	var names []string
	for _, name := range chosen {
		if sources := s.sources(name); len(sources) > 0 && !sources[0].job.Nameless() {
			pattern := sources[0].job.Check()
			takesOthers := slices.ContainsFunc(seen, func(other string) bool { return wildcard.Match(pattern, other) && !holds(chosen, other) })
			if wildcard.Match(pattern, name) && !takesOthers {
				name = pattern
			}
		}
		if !holds(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// declared names the jobs that run whenever a pull request triggers their workflow.
func (s Survey) declared() (names, notes []string) {
	for _, w := range s.Workflows {
		for _, job := range w.Jobs() {
			switch {
			case !w.TestsCode(), job.Optional(), holds(names, job.Check()):
			case job.Nameless():
				notes = append(notes, w.Path+" has a job whose name is computed. Add its checks to checks.queue.")
			default:
				names = append(names, job.Check())
			}
		}
	}
	return names, slices.Compact(notes)
}

// source is a job that reports a check.
type source struct {
	workflow.Workflow
	job workflow.Job
}

// jobsBehind finds the jobs that may report a check. One whose name is computed is taken to be behind
// any check of Actions that no other explains.
func (s Survey) jobsBehind(check string) []source {
	var named, nameless []source
	for _, w := range s.Workflows {
		for _, job := range w.Jobs() {
			if job.Reports(check) {
				named = append(named, source{w, job})
			} else if job.Nameless() {
				nameless = append(nameless, source{w, job})
			}
		}
	}
	byActions := func(c queue.Check) bool { return c.Workflows != "" && strings.EqualFold(c.Name, check) }
	if named == nil && slices.ContainsFunc(slices.Concat(s.OnBranch, slices.Concat(s.OnPulls...)), byActions) {
		return nameless
	}
	return named
}

// sources are those of the jobs behind a check that could test a candidate.
func (s Survey) sources(check string) []source {
	return slices.DeleteFunc(s.jobsBehind(check), func(from source) bool { return !from.TestsCode() && !from.RunsOn(s.candidate()) })
}

// paperwork matches the checks of the Apps that look at a pull request and not at its code.
var paperwork = regexp.MustCompile(`(?i)\b(cla|easycla|dco|wip|tide|semantic)\b`)

// headOnly reports whether a check cannot be made to run on a candidate.
func (s Survey) headOnly(check string) bool {
	if len(s.jobsBehind(check)) == 0 {
		return paperwork.MatchString(check)
	}
	return len(s.sources(check)) == 0
}

func (s Survey) candidate() queue.Branch { return state.CandidatePrefix + s.Branch + "/1" }

// triggers gives the diff that makes the checks run on candidates, and what is left for a person.
func (s Survey) triggers(checks []string) (diff string, notes []string) {
	used := map[string]bool{}
	var elsewhere []string
	for _, check := range checks {
		sources := s.sources(check)
		if len(sources) == 0 {
			elsewhere = append(elsewhere, check)
		}
		for _, from := range sources {
			used[from.Path] = true
			if from.job.SkipsCandidates() {
				notes = append(notes, fmt.Sprintf(`%s: the "if" of %q skips it on a candidate; let it run on pushes to %s.`, from.Path, check, workflow.Candidates))
			}
		}
	}
	if elsewhere != nil {
		notes = append(notes, fmt.Sprintf("No workflow has a job named like %q. Make the CI that reports it run on pushes to %s.", elsewhere, workflow.Candidates))
	}
	var diffs strings.Builder
	for _, w := range s.Workflows {
		if w.Problem != nil {
			notes = append(notes, fmt.Sprintf("%s could not be read: %v.", w.Path, w.Problem))
		}
		if !used[w.Path] {
			continue
		}
		change, err := w.Diff(s.candidate())
		if diffs.WriteString(change); err != nil {
			notes = append(notes, fmt.Sprintf("%s: %v.", w.Path, err))
		}
		if w.SharesGroup() {
			notes = append(notes, w.Path+": add ${{ github.ref }} to its concurrency group, or candidates cancel each other.")
		}
	}
	return diffs.String(), notes
}

// ranNames lists the checks that were not skipped, sorted and once each.
func ranNames(checks []queue.Check) []string {
	var names []string
	for _, check := range checks {
		if check.State != queue.CheckSkipped && !strings.EqualFold(check.Name, queue.CheckName) && !holds(names, check.Name) {
			names = append(names, check.Name)
		}
	}
	slices.Sort(names)
	return names
}

func partition(names []string, fits func(string) bool) (fitting, rest []string) {
	for _, name := range names {
		if fits(name) {
			fitting = append(fitting, name)
		} else {
			rest = append(rest, name)
		}
	}
	return fitting, rest
}

func holds(names []string, name string) bool {
	return slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
}
