// Package action turns a button or an API call into the slash command that it stands for, and
// says what became of it.
package action

import (
	"cmp"
	"net/http"
	"strings"
	"time"
	"unicode"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/handlers/internal/problem"
	"github.com/submit-queue/submit-queue/internal/command"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// verb is an action's slash command.
type verb string

const (
	verbFreeze   verb = "freeze"
	verbUnfreeze verb = "unfreeze"
	verbDequeue  verb = "dequeue"
	verbRetry    verb = "retry"
)

func (v verb) line() string { return "/" + string(v) }

// Action is one command, on a branch or on a pull request.
type Action struct {
	verb    verb
	command command.Command
	branch  queue.Branch
	pull    *state.Pull
	shown   state.FreezeMark
	// futile says why it would have no effect.
	futile string
}

func parsed(line string) command.Command { return command.Parse(line)[0] }

// Freeze stops landing on a branch for a duration such as "2h" or, with none, until further notice.
func Freeze(branch queue.Branch, duration, reason string) (Action, error) {
	opening := "/freeze "
	var length time.Duration
	if duration = oneLine(duration); duration != "" {
		c := parsed(opening + duration + " why")
		if length = c.Duration; length == 0 || c.Reason != "why" {
			return Action{}, problem.New(http.StatusBadRequest, "The duration must be between a second and a year, written like `90m`, `2h` or `3d`. Leave it out to freeze until further notice.")
		}
		opening += duration + " "
	}
	if reason = oneLine(reason); reason == "" {
		return Action{}, problem.New(http.StatusBadRequest, "A freeze needs a reason, to show to those who wait.")
	}
	// A reason that would read as part of the command, as "cancel" or "2 days off" would, is quoted.
	for _, text := range []string{reason, "“" + reason + "”"} {
		if c := parsed(opening + text); !c.Cancel && c.Duration == length && c.Reason == text {
			return Action{verb: verbFreeze, command: c, branch: branch}, nil
		}
	}
	return Action{}, problem.New(http.StatusBadRequest, "The reason must be plain text of at most 500 characters, with no HTML comment.")
}

// oneLine leaves no way to start a second command, which takes a line of its own.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}

// Unfreeze ends the freeze that a person asked for.
func Unfreeze(q *state.Queue) Action {
	a := Action{verb: verbUnfreeze, command: parsed(verbUnfreeze.line()), branch: q.Branch}
	if q.Freeze == nil {
		a.futile = message.RefusedNotFrozen
	}
	return a
}

// FromPage keeps a freeze or an unfreeze from touching a freeze that its page did not show.
func (a Action) FromPage(q *state.Queue, shown state.FreezeMark) Action {
	a.shown = shown
	if q.FrozenUnseen(shown) {
		a.futile = message.RefusedOtherFreeze(q.Branch, q.Freeze)
	}
	return a
}

// Dequeue takes a pull request's approval off, or withdraws its request.
func Dequeue(p *state.Pull) Action {
	a := onPull(verbDequeue, p)
	if len(p.Approvals) == 0 && p.Request == nil && len(p.Pushers.By) == 0 && !p.Ready() {
		a.futile = cmp.Or(a.futile, message.RefusedNotQueued)
	}
	return a
}

// Retry lets an ejected head back in.
func Retry(p *state.Pull) Action { return onPull(verbRetry, p) }

func onPull(v verb, p *state.Pull) Action {
	c := parsed(v.line())
	return Action{verb: v, command: c, branch: cmp.Or(p.Queue, p.Base), pull: p, futile: command.Futile(c, p)}
}

// Branch is the one whose rules apply.
func (a Action) Branch() queue.Branch { return a.branch }

// Check returns why this person may not take the action, or why it would have no effect.
func (a Action) Check(login queue.Login, role queue.Role, rules config.Rules) error {
	who := command.Actor{Login: login, Role: role, IsAuthor: a.pull != nil && login.Is(a.pull.Author)}
	if refusal := command.Authorize(a.command, who, rules); refusal != "" {
		return problem.New(http.StatusForbidden, "%s", refusal)
	}
	if a.futile != "" {
		return problem.New(http.StatusConflict, "%s %s", message.Code(a.verb.line()), a.futile)
	}
	return nil
}
