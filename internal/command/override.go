package command

import (
	"regexp"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/approval"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// checkName matches a name in any of the usual quotes, or else a word.
var checkName = regexp.MustCompile("\"([^\"]+)\"|“([^”]+)”|`([^`]+)`|(\\S+)")

func overrideArgs(c *Command, text string) error {
	if first, _, _ := strings.Cut(text, " "); c.Cancel || strings.EqualFold(first, "cancel") {
		c.Cancel = true // withdrawing is always safe, whatever follows
		return nil
	}
	for _, match := range checkName.FindAllStringSubmatch(text, MaxArgs+1) {
		c.Args = append(c.Args, strings.Join(match[1:], ""))
	}
	switch {
	case len(c.Args) == 0:
		return message.ErrNoCheck
	case len(c.Args) > MaxArgs:
		return message.TooManyChecks(MaxArgs)
	default:
		return nil
	}
}

// override excuses checks of the present head: all those named or, if one is unknown, none.
func override(pr approval.Pull, r Request, fx *state.Effects) Answer {
	known := pr.Conditions.Overridable(&pr.Record)
	checks, unknown := spell([]string{strings.Join(r.Args, " ")}, known) // a name with spaces needs no quotes by itself
	if unknown != nil {
		checks, unknown = spell(r.Args, known)
	}
	written := r.Event.Timestamp()
	switch {
	case unknown != nil:
		return Answer{Refusal: message.NotOverridable(unknown, known)}
	case written.Before(pr.LastWritten[state.TopicUnoverride]):
		return Answer{}
	}
	for _, check := range checks {
		if pr.Supersede(state.TopicOverride(check), written) {
			others := slices.DeleteFunc(slices.Clone(pr.Overrides), func(o queue.Override) bool { return o.Check == check })
			pr.Overrides = slices.Concat(others, []queue.Override{{Check: check, Head: pr.Head, By: r.Who.Login, At: written.At}})
			fx.RecordOf(pr.Pull, state.Moment{Kind: state.MomentOverridden, Actor: r.Who.Login, Subject: check, Commit: pr.Head})
		}
	}
	for _, b := range pr.Conditions.Assess([]*queue.Record{&pr.Record}, nil)[pr.Number].Blockers {
		if b.Kind == queue.BlockedOverride {
			return Answer{Remarks: []string{message.Case{Rules: pr.Conditions.Rules, Pull: pr.Pull}.Explain(b).Text}}
		}
	}
	return Answer{}
}

// spell gives the names as they are known, and those that are not.
func spell(names, known []string) (found, unknown []string) {
	for _, name := range names {
		if i := slices.IndexFunc(known, func(k string) bool { return strings.EqualFold(strings.Join(strings.Fields(k), " "), name) }); i >= 0 {
			found = append(found, known[i])
		} else {
			unknown = append(unknown, name)
		}
	}
	return found, unknown
}

// unoverride withdraws every override but those that were written later.
func unoverride(pr *state.Pull, written state.Timestamp) {
	pr.Supersede(state.TopicUnoverride, written)
	pr.Overrides = slices.DeleteFunc(slices.Clone(pr.Overrides), func(o queue.Override) bool {
		return !written.Before(pr.LastWritten[state.TopicOverride(o.Check)])
	})
}
