package doctor

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/submit-queue/submit-queue/internal/github"
)

// reporter files findings under the topic at hand.
type reporter struct {
	report func(Finding)
	topic  string
	worst  Level // within the topic
}

// errBlocked ends the examination after a failure that later steps cannot do without.
var errBlocked = errors.New("blocked")

// step examines a topic of which later ones need nothing.
type step struct {
	topic string
	run   func(context.Context) error
}

func (r *reporter) begin(topic string) { r.topic, r.worst = topic, OK }

// run takes the steps in turn, until one returns an error.
func (r *reporter) run(ctx context.Context, steps ...step) error {
	for _, s := range steps {
		r.begin(s.topic)
		if err := s.run(ctx); err != nil {
			return err
		}
	}
	return nil
}

// conclude takes the error that ended an examination, and returns it unless it is a finding.
func (r *reporter) conclude(err error) error {
	if refused, ok := errors.AsType[*github.RefusedError](err); ok {
		r.add(Fail, "Give the App the permissions in docs/setup.md, and accept them on the installation.", "%v", refused)
		return nil
	}
	if err == nil || errors.Is(err, errBlocked) {
		return nil
	}
	return fmt.Errorf("examine the %s: %w", r.topic, err)
}

// add reports a finding.
func (r *reporter) add(level Level, fix, format string, args ...any) {
	if level != OK && r.worst != Fail {
		r.worst = level
	}
	r.report(Finding{Level: level, Topic: r.topic, Text: printable(fmt.Sprintf(format, args...)), Fix: printable(fix)})
}

// pass reports that all is well, unless something in this topic was not.
func (r *reporter) pass(format string, args ...any) {
	if r.worst == OK {
		r.add(OK, "", format, args...)
	}
}

// stop reports a failure and ends the examination.
func (r *reporter) stop(fix, format string, args ...any) error {
	r.add(Fail, fix, format, args...)
	return errBlocked
}

// printable keeps other people's text, such as the name of a check, from driving the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
