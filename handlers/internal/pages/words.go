package pages

import (
	"fmt"
	"html/template"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/internal/view"
	"github.com/submit-queue/submit-queue/queue"
)

var functions = template.FuncMap{
	"icon":      icon,
	"sentence":  func(text string) string { return strings.ToUpper(text[:min(len(text), 1)]) + text[min(len(text), 1):] },
	"count":     count,
	"byDay":     byDay,
	"decimal":   decimal,
	"stacks":    stacks,
	"split":     split,
	"sparkline": sparkline,
	"charts":    charts,
}

// icon shows the symbol of that name from the layout. States and kinds are the names of their symbols.
func icon(name any) template.HTML {
	id := template.HTMLEscapeString(fmt.Sprint(name))
	return template.HTML(`<svg class="icon ` + id + `" aria-hidden="true"><use href="#i-` + symbolOf(id) + `"/></svg>`)
}

func symbolOf(name string) string {
	switch name {
	case "success", "passed", "approved", "repaired", "done":
		return "tick"
	case "failure", "failed", "ejected", "refused":
		return "cross"
	case "running", "testing", "moving":
		return "spinner"
	case "merged", "landed":
		return "merge"
	case "frozen", "unfrozen", "freeze_replaced":
		return "snow"
	case "flake", "flaked":
		return "bolt"
	case "queued", "readmitted", "retried", "pending", "delayed":
		return "clock"
	case "waiting", "idle", "paused", "command", "run":
		return "ring"
	case "closed", "cancelled", "void", "partial", "saved", "skipped", "neutral", "left", "dequeued", "lapsed":
		return "dash"
	case "dry_run", "unverified", "awaits_probe", "dormant", "not_followed":
		return "info"
	case "branch", "lock", "logo", "out":
		return name
	default:
		return "alert"
	}
}

var pullNumber = regexp.MustCompile(`\B#[0-9]{1,9}\b`)

// Prose turns the read model's text into HTML. Its only markup is `code`, within which stands all
// that users wrote. Outside that, a pull request's number becomes a link.
func (p *Page) Prose(text string) template.HTML {
	var b strings.Builder
	for i, part := range strings.Split(text, "`") {
		if i%2 == 1 {
			b.WriteString("<code>" + template.HTMLEscapeString(part) + "</code>")
			continue
		}
		done := 0
		for _, at := range pullNumber.FindAllStringIndex(part, -1) {
			if p.Repository == nil {
				break
			}
			// GitHub's address serves issues too, and a merge blocker is one.
			address := p.Repository.URL + "/issues/" + part[at[0]+1:at[1]]
			fmt.Fprintf(&b, `%s<a href="%s">%s</a>`, template.HTMLEscapeString(part[done:at[0]]), template.HTMLEscapeString(address), part[at[0]:at[1]])
			done = at[1]
		}
		b.WriteString(template.HTMLEscapeString(part[done:]))
	}
	return template.HTML(b.String())
}

// Ago shows a time that has passed, with the exact time as its tooltip.
func (p *Page) Ago(t time.Time) template.HTML {
	return template.HTML(fmt.Sprintf(`<time datetime="%s" title="%s">%s</time>`,
		t.UTC().Format(time.RFC3339), t.UTC().Format("2006-01-02 15:04:05 UTC"), view.Ago(t, p.Now)))
}

// Time shows a time in UTC.
func (p *Page) Time(t time.Time, layout string) template.HTML {
	return template.HTML(fmt.Sprintf(`<time datetime="%s">%s</time>`, t.UTC().Format(time.RFC3339), t.UTC().Format(layout)))
}

// Date shows a date with its time.
func (p *Page) Date(t time.Time) template.HTML { return p.Time(t, "2 Jan 2006, 15:04 UTC") }

// Commit links to a commit on GitHub.
func (p *Page) Commit(sha queue.SHA) template.HTML {
	return template.HTML(fmt.Sprintf(`<a class="sha" href="%s">%s</a>`,
		template.HTMLEscapeString(p.Repository.URL+"/commit/"+string(sha)), template.HTMLEscapeString(sha.Short())))
}

// count gives a number of things whose plural ends in "s".
func count(n int, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return strconv.Itoa(n) + " " + thing
}

// day is the events of one day in UTC.
type day struct {
	Start  time.Time
	Events []view.Event
}

func byDay(events []view.Event) (days []day) {
	for _, e := range events {
		if start := e.At.UTC().Truncate(24 * time.Hour); len(days) == 0 || start.Before(days[len(days)-1].Start) {
			days = append(days, day{Start: start})
		}
		last := &days[len(days)-1]
		last.Events = append(last.Events, e)
	}
	return days
}

// decimal gives about three significant digits.
func decimal(x float64) string {
	places := 0
	if x < 1 {
		places = 2
	} else if x < 100 {
		places = 1
	}
	text := strconv.FormatFloat(x, 'f', places, 64)
	if places > 0 {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return text
}

// stack is a candidate with those that are stacked on it.
type stack struct {
	view.Run
	Above []stack
}

// stacks arranges the candidates that stand on a parent, or with zero on the branch, as trees.
func stacks(runs []view.Run, parent queue.CandidateID) []stack {
	var trees []stack
	for _, run := range runs {
		if run.Parent == parent {
			trees = append(trees, stack{run, stacks(runs, run.ID)})
		}
	}
	return trees
}

// folded is a batch of which only the first few are shown with their titles.
type folded struct{ Shown, Rest []view.Member }

func split(batch []view.Member) folded {
	const titled = 3
	return folded{batch[:min(len(batch), titled)], batch[min(len(batch), titled):]}
}
