package command

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/agnivade/levenshtein"

	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/queue"
)

// Each reader of arguments gets text with single spaces and none at either end.

var errNotOurs = errors.New("it is meant for another bot")

const (
	maxReason = 500 // characters; a longer one is cut
	maxFreeze = 366 * 24 * time.Hour
)

// noArgs refuses text rather than ignore it: "/merge after the release" must not merge now.
func noArgs(_ *Command, text string) error {
	if text != "" {
		return message.ErrExtraText
	}
	return nil
}

func queueArgs(c *Command, text string) error {
	if c.Alone = strings.EqualFold(text, "alone"); c.Alone {
		return nil
	}
	return noArgs(c, text)
}

// sharedWord is for words that are ours only when they stand alone.
func sharedWord(_ *Command, text string) error {
	if text != "" {
		return errNotOurs
	}
	return nil
}

func approvalArgs(c *Command, text string) error {
	switch first, _, _ := strings.Cut(strings.ToLower(text), " "); {
	case strings.TrimRight(first, ".,:;!") == "cancel":
		c.Cancel = true // withdrawing is always safe, whatever follows
	case !c.Cancel && text != "" && !strings.EqualFold(text, "no-issue"):
		return message.ErrExtraText
	}
	return nil
}

func holdArgs(c *Command, text string) error {
	if c.Cancel {
		return noArgs(c, text)
	}
	if c.Cancel = strings.EqualFold(text, "cancel"); c.Cancel {
		return nil
	}
	return reasonArgs(c, text)
}

func reasonArgs(c *Command, text string) error {
	c.Reason = text
	if runes := []rune(text); len(runes) > maxReason {
		c.Reason = string(runes[:maxReason-1]) + "…"
	}
	return nil
}

var priorities = map[string]queue.Priority{
	"low": queue.PriorityLow, "normal": queue.PriorityNormal, "high": queue.PriorityHigh,
	"critical": queue.PriorityCritical, "critical-fix": queue.PriorityCritical,
}

func priorityArgs(c *Command, text string) error {
	word, rest, _ := strings.Cut(strings.ToLower(text), " ")
	if priority, ok := priorities[word]; ok {
		c.Priority = priority
		return noArgs(c, rest)
	}
	if word == "" {
		return message.ErrNoPriority
	}
	for name := range priorities {
		if len(word) >= 3 && len(word) <= len(name)+2 && levenshtein.ComputeDistance(word, name) <= 2 {
			return message.ErrBadPriority
		}
	}
	return errNotOurs // such as Prow's /priority important-soon
}

var (
	// durationPart is a number and a unit at the start of the text, and what follows them.
	durationPart = regexp.MustCompile(`(?i)^(-?\d+(?:\.\d+)?) ?(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|wks?|weeks?)(?:$|[,:]? (.*)|(\d.*))`)
	// durationUnits go by their first letter.
	durationUnits = map[byte]time.Duration{'s': time.Second, 'm': time.Minute, 'h': time.Hour, 'd': 24 * time.Hour, 'w': 7 * 24 * time.Hour}
)

func freezeArgs(c *Command, text string) error {
	if c.Cancel {
		return noArgs(c, text)
	}
	if c.Cancel = strings.EqualFold(text, "cancel"); c.Cancel {
		return nil
	}
	if rest, ok := strings.CutPrefix(text, "for "); ok && durationPart.MatchString(rest) {
		text = rest
	}
	for part := durationPart.FindStringSubmatch(text); part != nil; part = durationPart.FindStringSubmatch(text) {
		n, err := strconv.ParseFloat(part[1], 64)
		length := n * float64(durationUnits[strings.ToLower(part[2])[0]])
		if err != nil || length < float64(time.Second) || length > float64(maxFreeze-c.Duration) {
			return message.ErrBadDuration
		}
		c.Duration += time.Duration(length)
		if text = part[3] + part[4]; part[4] == "" {
			break // only parts that touch, as in 1h30m, add up
		}
	}
	if text == "" {
		return message.ErrNoReason
	}
	return reasonArgs(c, text)
}

var userOrTeam = regexp.MustCompile(`^[A-Za-z0-9][\w-]{0,38}(/[A-Za-z0-9][\w.-]{0,99})?$`)

func userArgs(c *Command, text string) error {
	for _, word := range words(text) {
		name := strings.TrimPrefix(word, "@")
		switch {
		case !userOrTeam.MatchString(name):
			return message.ErrBadLogin
		case c.Name == NameAssign && strings.Contains(name, "/"):
			return message.ErrTeamAssigned
		case !slices.ContainsFunc(c.Args, func(arg string) bool { return strings.EqualFold(arg, name) }):
			c.Args = append(c.Args, name)
		}
		if len(c.Args) > MaxArgs {
			return message.TooManyPeople(MaxArgs)
		}
	}
	return nil
}

// notBranch matches what git refuses in a branch's name, and what it would take for an option.
var notBranch = regexp.MustCompile(`[~^:?*\[\\]|\.\.|@\{|//|^[-/.]|/\.|[/.]$|\.lock(/|$)|^(@|HEAD)$`)

func cherryPickArgs(c *Command, text string) error {
	for _, word := range words(text) {
		branch := strings.Trim(word, "`")
		switch {
		case strings.EqualFold(word, "cancel"):
			c.Cancel = true
		case branch == "" || len(branch) > 255 || notBranch.MatchString(branch):
			return message.ErrBadBranch
		case !slices.Contains(c.Args, branch):
			c.Args = append(c.Args, branch)
		}
		if len(c.Args) > MaxArgs {
			return message.TooManyBranches(MaxArgs)
		}
	}
	if len(c.Args) == 0 && !c.Cancel {
		return message.ErrNoBranch
	}
	return nil
}

func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}
