// Package pages renders the dashboard. Each page is a file in templates, which defines "content"
// and is framed by layout.html.
package pages

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"maps"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/submit-queue/submit-queue/handlers/internal/action"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/view"
	"github.com/submit-queue/submit-queue/queue"
)

//go:embed templates static
var files embed.FS

var templates = sync.OnceValue(func() map[string]*template.Template {
	all := map[string]*template.Template{}
	for _, name := range []string{"overview", "queue", "pull", "history", "insight", "picks", "picks-help", "publishing", "help", "problem"} {
		all[name] = template.Must(template.New("layout.html").Funcs(functions).ParseFS(files,
			"templates/layout.html", "templates/parts.html", "templates/"+name+".html"))
	}
	return all
})

// Pages renders pages whose links start with one path.
type Pages struct{ base string }

// New returns the Pages of a server that is reached under the path base, which may be empty.
func New(base string) *Pages { return &Pages{base} }

// Page is what a template is given.
type Page struct {
	Title   string
	Body    any
	Banners []message.Reason
	Now     time.Time
	Query   url.Values
	// Events is the path of the stream that keeps the page live, if one does.
	Events string
	// Outcome tells of the viewer's last action, and Access that GitHub has not confirmed their role.
	Outcome action.Outcome
	Access  *message.Reason
	// Back is the path and query of the page whose form was refused.
	Back string

	// Login and CSRF are set for someone who has signed in, and SignInURL where people can.
	Login     queue.Login
	CSRF      string
	SignInURL string
	Offers    Offers

	// The rest is set on the pages of a repository.
	Repository *view.Repository
	Branch     queue.Branch
	Branches   []queue.Branch
	Publishes  bool

	// Name and Base are set by Render.
	Name, Base string
}

// Offers are the buttons that the viewer may use.
type Offers struct {
	Freeze, Unfreeze, Dequeue, Retry bool
	// Shown is the freeze that Freeze and Unfreeze are offered in view of.
	Shown state.FreezeMark
}

// TicketParameter is where a page's address holds an [action.Ticket].
const TicketParameter = "asked"

// Render returns the whole page, so that a failure sends no part of it.
func (p *Pages) Render(name string, page Page) ([]byte, error) {
	page.Name, page.Base = name, p.base
	var b bytes.Buffer
	if err := templates()[name].Execute(&b, &page); err != nil {
		return nil, fmt.Errorf("render the %s page: %w", name, err)
	}
	return b.Bytes(), nil
}

// BranchQuery is the query that selects a branch. The default branch needs none.
func BranchQuery(repo view.Repository, branch queue.Branch) string {
	if branch == repo.DefaultBranch {
		return ""
	}
	return "?" + url.Values{"branch": {string(branch)}}.Encode()
}

// QueueLink is the address of any queue's page.
func (p *Page) QueueLink(repo view.Repository, branch queue.Branch) string {
	return p.Base + repo.Path() + BranchQuery(repo, branch)
}

// Link is the address of a path such as "/history" within this repository and branch.
func (p *Page) Link(path string) string {
	return p.Base + p.Repository.Path() + path + BranchQuery(*p.Repository, p.Branch)
}

// BranchLink is the address of this tab for another branch.
func (p *Page) BranchLink(branch queue.Branch) string {
	other := *p
	other.Branch = branch
	if p.Name == "queue" || p.Name == "pull" {
		return other.Link("")
	}
	return other.Link("/" + p.Name)
}

// PullLink is the address of a pull request's page.
func (p *Page) PullLink(n queue.Number) string {
	return p.Base + message.PullPath(queue.Repository{Owner: p.Repository.Owner, Name: p.Repository.Name}, n)
}

// With is this page's address with one parameter changed or, if it is empty, left out. Any other
// change starts a paged list again.
func (p *Page) With(name string, value any) string {
	query := maps.Clone(p.Query)
	query.Del("page")
	query.Del("before")
	query.Del(TicketParameter)
	query.Del(name)
	if text := fmt.Sprint(value); text != "" {
		query.Set(name, text)
	}
	return "?" + query.Encode()
}

// Here is this page's query, less its ticket. A form posts to it, so as to come back to the same search.
func (p *Page) Here() string {
	query := maps.Clone(p.Query)
	query.Del(TicketParameter)
	return "?" + query.Encode()
}

// BackLink is the address of the page whose form was refused.
func (p *Page) BackLink() string { return p.Base + "/" + strings.TrimLeft(p.Back, `/\`) }

// FormLink is the address that a form of the queue's page posts to. It names the branch unless
// that is the default one, since the first branch with a queue may change.
func (p *Page) FormLink(path string) string {
	other := *p
	other.Query = maps.Clone(p.Query)
	if p.Branch != p.Repository.DefaultBranch {
		other.Query.Set("branch", string(p.Branch))
	}
	return p.Base + p.Repository.Path() + path + other.Here()
}

// PreviousPage is the number of the page before this one, or zero.
func (p *Page) PreviousPage() int {
	n, _ := strconv.Atoi(p.Query.Get("page"))
	return max(n-1, 0)
}

// Part is what a template that shows a part of a page is given.
type Part struct {
	*Page
	It any
}

// Part pairs the page with one thing on it.
func (p *Page) Part(it any) Part { return Part{p, it} }
