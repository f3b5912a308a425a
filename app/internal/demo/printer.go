package demo

import (
	"fmt"
	"io"
	"strings"
	"time"
)

// style is a terminal's code for how text looks.
type style string

const (
	plain     style = ""
	bold      style = "1"
	faint     style = "2"
	red       style = "31"
	green     style = "32"
	yellow    style = "33"
	blue      style = "34"
	boldRed   style = "1;31"
	boldGreen style = "1;32"
)

// printer writes aligned lines, and keeps the first error.
type printer struct {
	out   io.Writer
	color bool
	began time.Time
	err   error
}

func (p *printer) paint(s style, text string) string {
	if !p.color || s == plain {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

func (p *printer) line(text string) {
	if p.err == nil {
		_, p.err = fmt.Fprintln(p.out, strings.TrimRight(text, " "))
	}
}

func (p *printer) heading(text string) { p.line("\n" + p.paint(bold, text)) }

// block prints text indented.
func (p *printer) block(text string) {
	for line := range strings.Lines(strings.TrimRight(text, "\n")) {
		p.line("   " + strings.TrimSuffix(line, "\n"))
	}
}

// event prints one line of four columns: when, what happened, to what, and the particulars.
func (p *printer) event(s style, verb, subject, detail string) {
	clock := fmt.Sprintf("%6.1fs", time.Since(p.began).Seconds())
	p.line(fmt.Sprintf("%s  %s  %-7s  %s", p.paint(faint, clock), p.paint(s, fmt.Sprintf("%-9s", verb)), subject, detail))
}

// aside continues the particulars of the last event.
func (p *printer) aside(text string) { p.line(strings.Repeat(" ", 29) + p.paint(faint, text)) }
