package command

import (
	"strings"

	"github.com/submit-queue/submit-queue/queue"
)

// Stops reports whether the command keeps a pull request, or a whole branch, from landing.
func (c Command) Stops() bool {
	switch c.Name {
	case NameHold, NameFreeze, NameDequeue:
		return !c.Cancel
	case NameLGTM, NameApprove, NameOverride:
		return c.Cancel
	default:
		return false
	}
}

// Freezes reports whether the command starts a freeze.
func (c Command) Freezes() bool { return c.Name == NameFreeze && !c.Cancel && c.Problem == "" }

// ConcernsStops reports whether the command is a stop, or lifts one.
func (c Command) ConcernsStops() bool { return c.Stops() || c.Name == NameHold || c.Name == NameFreeze }

// BindsHead reports whether the command lets the head that its writer saw run.
func (c Command) BindsHead() bool {
	return c.forOneHead() || !c.Cancel && (c.Name == NameLGTM || c.Name == NameApprove || c.Name == NameQueue)
}

// forOneHead reports whether the command is for that head alone, even where a request is for any.
func (c Command) forOneHead() bool { return c.Name == NameTry || c.overrides() }

func (c Command) overrides() bool { return c.Name == NameOverride && !c.Cancel }

// Giving returns the command that putting on a required label amounts to.
func Giving(label string) Command {
	switch strings.ToLower(label) {
	case queue.LabelLGTM:
		return Command{Name: NameLGTM}
	case queue.LabelApproved:
		return Command{Name: NameApprove}
	default:
		return Command{Name: NameQueue}
	}
}
