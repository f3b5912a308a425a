package view

import (
	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/queue"
)

// Help is what holds on a branch, and what people can ask for there.
type Help struct {
	Repository Repository   `json:"repository"`
	Branch     queue.Branch `json:"branch"`
	// Labels and Checks are what a pull request needs and what its candidate must pass, whether
	// the rules or the branch's protection name them.
	Labels []string `json:"required_labels"`
	Checks []string `json:"required_checks"`
	// Reviews is set where reviews admit.
	Reviews *Reviews `json:"by_reviews,omitempty"`
	// KeepsApproval says that an approval outlives an update that changes nothing.
	KeepsApproval bool `json:"keeps_approval"`
	// Rules is a rules file that spells out every default.
	Rules    string    `json:"rules"`
	Commands []Command `json:"commands"`
}

// Reviews says how many reviews a pull request needs, and what asks for the queue besides /queue.
type Reviews struct {
	Needed    int      `json:"needed"`
	Labels    []string `json:"labels"`
	AutoMerge bool     `json:"auto_merge"`
}

// Command describes a slash command.
type Command struct {
	Usage  []string `json:"usage"`
	Who    string   `json:"who"`
	Effect string   `json:"effect"`
}

// Help describes a branch's rules beside the commands that they leave on.
func (s *Source) Help(branch queue.Branch, commands []Command) (Help, error) {
	gate := queue.Gate{
		Rules: s.Rules(branch), Protection: s.QueueRecord(branch).Protection, DefaultBranch: branch == s.outline.Repository.DefaultBranch,
	}
	rules, err := s.rules.YAML(string(branch), func(o config.Origin) string {
		if o.Organization {
			return "from the organization"
		}
		return ""
	})
	help := Help{Repository: s.Repository(), Branch: branch, Labels: gate.Required(), Checks: []string{}, Rules: string(rules), Commands: commands}
	help.KeepsApproval = gate.Rules.Admission.KeepsApproval()
	if admission, plain := gate.Rules.Admission, new(queue.Record); admission.ByReviews() {
		help.Reviews = &Reviews{Needed: gate.ReviewsNeeded(plain), Labels: append([]string{}, admission.Labels...), AutoMerge: gate.TakesAutoMerge(plain)}
	}
	for _, check := range gate.QueueChecks() {
		help.Checks = append(help.Checks, check.Name)
	}
	return help, err
}
