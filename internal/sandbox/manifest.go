package sandbox

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"
)

type manifest struct {
	Name, URL    string
	Hook         struct{ URL string } `json:"hook_attributes"`
	RedirectURL  string               `json:"redirect_url"`
	SetupURL     string               `json:"setup_url"`
	CallbackURLs []string             `json:"callback_urls"`
	Public       bool
	Events       []string    `json:"default_events"`
	Permissions  Permissions `json:"default_permissions"`
}

func (m manifest) check() error {
	if m.URL == "" {
		return unprocessable(`Invalid GitHub App configuration: "url" wasn't supplied.`)
	}
	for _, name := range m.Events {
		if slices.Contains([]string{"installation", "installation_repositories", "ping"}, name) {
			return unprocessable("Invalid GitHub App configuration: Default events unsupported: %s", name)
		}
		if permission := eventPermissions[name]; permission != "" && !m.Permissions.allow(permission, false) {
			return unprocessable("Invalid GitHub App configuration: Default events are not supported by permissions: %s", name)
		}
	}
	return nil
}

// registerApp creates an App from a manifest without asking first. Admin owns
// it unless the path names an organization. Where GitHub would ask for another
// name because this one is taken, it adds a number.
func (c *call) registerApp() (any, error) {
	form := c.form()
	var m manifest
	if err := json.Unmarshal([]byte(form.Get("manifest")), &m); err != nil {
		return nil, unprocessable("Invalid GitHub App configuration: the field manifest is not valid: %v", err)
	}
	if err := m.check(); err != nil {
		return nil, err
	}
	owner, err := found(c.account(cmp.Or(c.vars["login"], "admin")))
	if err != nil {
		return nil, err
	}
	name := cmp.Or(m.Name, "App")
	for n, wanted := 2, name; c.account(slugOf(name)+"[bot]") != nil; n++ {
		name = fmt.Sprint(wanted, " ", n)
	}
	a := c.addApp(c.app.id+int64(len(c.apps)), name, owner)
	a.webhook, a.setupURL, a.callbackURLs, a.events, a.public = m.Hook.URL, m.SetupURL, m.CallbackURLs, m.Events, m.Public
	maps.Copy(a.permissions, m.Permissions)
	c.ping(a)
	code := c.issueCode(grant{app: a}, time.Hour)
	return c.redirect(cmp.Or(m.RedirectURL, c.base+"/apps/"+a.slug+"/installations/new"), map[string]string{"code": code, "state": form.Get("state")})
}

// ping is the one delivery that names no installation.
func (s *Sandbox) ping(a *app) {
	s.post(Delivery{Event: "ping", app: a}, &struct {
		event
		Zen    string `json:"zen"`
		HookID int64  `json:"hook_id"`
	}{event{}, "Keep it logically awesome.", a.hookID()})
}

func (c *call) convertManifest() (any, error) {
	g, ok := c.redeemCode(c.vars["code"])
	if !ok || g.user != nil {
		return nil, errNotFound
	}
	return struct {
		*appJSON
		ClientSecret  string `json:"client_secret"`
		WebhookSecret string `json:"webhook_secret"`
		PEM           string `json:"pem"`
	}{c.appJSON(g.app), g.app.clientSecret, g.app.secret, string(appKeyPEM())}, nil
}

// installApp shows a button for each account, which posts the field "account" to install the App on all of it.
func (c *call) installApp() (any, error) {
	a, err := found(find(c.apps, func(a *app) bool { return a.slug == c.vars["slug"] }))
	if err != nil {
		return nil, err
	}
	eligible := func(on *account) bool { return on != nil && on.kind != kindBot && (a.public || on == a.owner) }
	if c.r.Method == http.MethodGet {
		return c.ask(choicePage{Title: "Install " + a.name + " on", Method: http.MethodPost, Hidden: c.r.URL.Query(), Field: "account", Choices: c.logins(eligible)})
	}
	form := c.form()
	on := c.account(cmp.Or(form.Get("account"), a.owner.login))
	if !eligible(on) {
		return nil, unprocessable("%s cannot be installed there. A private App installs only on its owner, %s.", a.name, a.owner.login)
	}
	i := c.install(a, on)
	if a.setupURL == "" {
		return raw{"text/plain; charset=utf-8", fmt.Appendf(nil, "%s is installed on %s.\n", a.name, on.login)}, nil
	}
	return c.redirect(a.setupURL, map[string]string{"installation_id": fmt.Sprint(i.id), "setup_action": "install", "state": form.Get("state")})
}
