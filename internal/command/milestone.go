package command

import (
	"strings"

	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
)

func milestoneArgs(c *Command, text string) error {
	if c.Cancel = strings.EqualFold(text, "clear"); c.Cancel {
		return nil
	}
	title := strings.Trim(text, "`\"“” ")
	if title == "" {
		return message.ErrNoMilestone
	}
	c.Args = []string{title}
	return nil
}

// setMilestone leaves it to the outbox to find the milestone, since only GitHub knows which there are.
func setMilestone(pr *state.Pull, r Request) {
	if pr.Supersede(state.TopicMilestone, r.Event.Timestamp()) {
		pr.Owe(state.Write{Kind: state.WriteMilestone, Names: r.Args, Text: r.Line, Key: "milestone-" + r.Event.Key()})
	}
}
