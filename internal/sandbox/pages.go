package sandbox

import (
	"bytes"
	"crypto/rand"
	"html/template"
	"maps"
	"net/http"
	"net/url"
	"time"
)

// A choicePage asks the person at the browser to pick one of several things.
type choicePage struct {
	Title, Method, Action string
	Hidden                url.Values
	Field                 string
	Choices               []string
}

var choiceTemplate = template.Must(template.New("").Parse(`<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark"><title>{{.Title}}</title>
<body style="font: 1rem/2 system-ui; max-width: 30rem; margin: 4rem auto">
<p>Sandbox, a local GitHub</p><h1>{{.Title}}</h1>
<form method="{{.Method}}" action="{{.Action}}">
{{range $name, $values := .Hidden}}{{range $values}}<input type="hidden" name="{{$name}}" value="{{.}}">
{{end}}{{end}}{{range .Choices}}<p><button id="{{.}}" name="{{$.Field}}" value="{{.}}">{{.}}</button></p>
{{end}}</form></body></html>
`))

func (c *call) ask(p choicePage) (any, error) {
	p.Action = c.r.URL.EscapedPath()
	var b bytes.Buffer
	err := choiceTemplate.Execute(&b, p)
	return raw{"text/html; charset=utf-8", b.Bytes()}, err
}

func (c *call) logins(keep func(*account) bool) []string {
	return each(filter(c.allAccounts(), keep), func(a *account) string { return a.login })
}

// form returns the fields of the query and of a form-encoded body.
func (c *call) form() url.Values {
	values := c.r.URL.Query()
	fields, _ := url.ParseQuery(string(c.body)) // the fields that parse will do
	maps.Copy(values, fields)
	return values
}

// redirect sends the browser to an address with more fields in its query. Empty ones are left out.
func (c *call) redirect(address string, fields map[string]string) (any, error) {
	to, err := url.Parse(address)
	if err != nil || to.Host == "" {
		return nil, unprocessable("Cannot redirect to %q: it is not an absolute URL.", address)
	}
	query := to.Query()
	for name, value := range fields {
		if value != "" {
			query.Set(name, value)
		}
	}
	to.RawQuery = query.Encode()
	c.status = http.StatusFound
	c.header.Set("Location", to.String())
	return nil, nil
}

// A grant is what a one-time code stands for: a new App, or a user's consent to one.
type grant struct {
	app                 *app
	user                *account
	redirect, challenge string
	expires             time.Time
}

func (s *Sandbox) issueCode(g grant, life time.Duration) string {
	code := rand.Text()
	g.expires = time.Now().Add(life)
	s.grants[code] = g
	return code
}

func (s *Sandbox) redeemCode(code string) (grant, bool) {
	g := s.grants[code]
	delete(s.grants, code)
	return g, time.Now().Before(g.expires)
}
