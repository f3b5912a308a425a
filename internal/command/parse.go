package command

import (
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/queue"
)

// The limits on one comment.
const (
	// MaxTextSize is in bytes. GitHub's own limit of 65,536 characters always fits in it.
	MaxTextSize = 256 << 10
	MaxCommands = 50
	// MaxArgs bounds the people, branches or checks that one command names.
	MaxArgs = 20
)

// Command is one command as somebody wrote it.
type Command struct {
	// Name is empty when Problem concerns the whole comment.
	Name   Name `json:"name"`
	Cancel bool `json:"cancel,omitempty"`
	// Args are the logins and teams ("org/team") of /assign and /cc, without the @, or the branches
	// of /cherry-pick. None means the commenter, or all the branches of a cancelled /cherry-pick.
	// They are also the title of /milestone, and the words and quoted names of /override.
	Args     []string       `json:"args,omitempty"`
	Priority queue.Priority `json:"priority,omitempty"` // of /priority
	Alone    bool           `json:"alone,omitempty"`    // of /queue
	Duration time.Duration  `json:"duration,omitempty"` // of /freeze; zero lasts until /unfreeze
	Reason   string         `json:"reason,omitempty"`   // of /hold, /freeze and /revert; the user's own text
	// Line is the user's own text, to be escaped wherever it is shown.
	Line string `json:"line,omitempty"`
	// Problem says in Markdown why the command cannot take effect as written, and what to write.
	// It repeats none of the user's text.
	Problem string `json:"problem,omitempty"`
}

var commandLine = regexp.MustCompile(`^/([A-Za-z-]+)(?:[\s\p{Zs}]+(.*)|([.,!]+)(?:\s.*)?)?$`)

// Parse returns the commands in a comment, a review or a description, in the order written.
// A command starts a line that is not code, a quote or an HTML comment. Words that are not our
// commands are ignored, since other bots share the thread. Text that is over a limit yields one
// Command that has only a Problem.
func Parse(text string) []Command {
	if len(text) > MaxTextSize {
		return []Command{{Problem: message.CommentTooLong(MaxTextSize)}}
	}
	var commands []Command
	for line := range spokenLines(text) {
		c, ok := parseLine(line)
		if !ok {
			continue
		}
		if len(commands) == MaxCommands {
			return []Command{{Problem: message.TooManyCommands(MaxCommands)}}
		}
		commands = append(commands, c)
	}
	return commands
}

func parseLine(line string) (Command, bool) {
	match := commandLine.FindStringSubmatch(line)
	if match == nil {
		return Command{}, false
	}
	word, text, punctuation := strings.ToLower(match[1]), match[2], match[3]
	d, cancel, ok := lookup(word)
	if !ok {
		return Command{}, false
	}
	c := Command{Name: d.name, Cancel: cancel, Line: line}
	err := message.ErrPunctuation
	if punctuation == "" {
		err = d.args(&c, strings.Join(strings.Fields(text), " "))
	}
	switch {
	case errors.Is(err, errNotOurs):
		return Command{}, false
	case err != nil:
		problem := message.CommandMiswritten(word, err, d.form(c.Cancel).usage[0])
		return Command{Name: c.Name, Cancel: c.Cancel, Line: line, Problem: problem}, true
	default:
		return c, true
	}
}
