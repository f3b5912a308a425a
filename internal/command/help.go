package command

import (
	"fmt"
	"strings"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/message"
)

// Row describes a command, or its cancel form, to a reader.
type Row struct {
	Name Name
	// Usage lists its spellings, such as "/hold [REASON]".
	Usage []string
	Who   string
	// Effect is Markdown whose only markup is `code`.
	Effect string
}

// Rows describes the commands that the rules leave on.
func Rows(rules config.Rules) []Row {
	var rows []Row
	for _, d := range table {
		if (Command{Name: d.name}).Disabled(rules) {
			continue
		}
		if rules.Admission.ByReviews() {
			d = d.withReviews()
		}
		for _, f := range []form{d.do, d.undo} {
			if f.usage != nil {
				who := f.who.describe(rules)
				rows = append(rows, Row{d.name, append([]string(nil), f.usage...), strings.ToUpper(who[:1]) + who[1:], f.effect})
			}
		}
	}
	return rows
}

// withReviews gives a command as it is where reviews admit. One that is of no use there has no forms.
func (d definition) withReviews() definition {
	switch d.name {
	case NameLGTM, NameApprove:
		return definition{}
	case NameQueue:
		d.do.effect = message.EffectRequest
	case NameDequeue:
		d.do.effect = message.EffectWithdraw
	}
	return d
}

// Help is the reply to /help: Rows as a Markdown table.
func Help(rules config.Rules) string {
	var b strings.Builder
	b.WriteString(message.HelpHeading)
	for _, row := range Rows(rules) {
		usage := strings.ReplaceAll(strings.Join(row.Usage, "`, `"), "|", `\|`)
		fmt.Fprintf(&b, "| `%s` | %s | %s |\n", usage, row.Who, row.Effect)
	}
	return b.String()
}
