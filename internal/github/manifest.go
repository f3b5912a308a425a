package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/submit-queue/submit-queue/queue"
)

// Manifest describes an App for GitHub to register.
type Manifest struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	URL         string `json:"url"`
	Hook        struct {
		URL    string `json:"url"`
		Active bool   `json:"active"`
	} `json:"hook_attributes"`
	RedirectURL  string      `json:"redirect_url"`
	CallbackURLs []string    `json:"callback_urls"`
	Public       bool        `json:"public"`
	Permissions  Permissions `json:"default_permissions"`
	Events       []string    `json:"default_events"`
}

// Registrar creates an App through GitHub's manifest flow.
type Registrar struct {
	host *host
}

// NewRegistrar checks the address. It makes no call.
func NewRegistrar(githubURL string) (*Registrar, error) {
	h, err := newHost(githubURL)
	if err != nil {
		return nil, err
	}
	return &Registrar{host: h}, nil
}

// FormURL is where a browser posts the manifest. Without an organization, the App will belong to
// whoever is signed in. The browser comes back with a code and the same state.
func (r *Registrar) FormURL(organization queue.Login, state string) string {
	path := "/settings/apps/new"
	if organization != "" {
		path = "/organizations/" + segment(organization) + path
	}
	return r.host.web + path + "?state=" + url.QueryEscape(state)
}

// Registration is a new App. GitHub shows its secrets this once.
type Registration struct {
	ID            queue.AppID `json:"id"`
	Name          string      `json:"name"`
	URL           string      `json:"html_url"`
	PrivateKey    string      `json:"pem"`
	WebhookSecret string      `json:"webhook_secret"`
	ClientID      string      `json:"client_id"`
	ClientSecret  string      `json:"client_secret"`
}

// Complete trades the code for the App. A used or expired code is [ErrNotFound].
func (r *Registrar) Complete(ctx context.Context, code string) (Registration, error) {
	var app Registration
	err := r.host.user("").client.send(ctx, http.MethodPost, "app-manifests/"+segment(code)+"/conversions", nil, &app)
	if failure, ok := errors.AsType[*url.Error](err); ok { // the URL holds the code, which is as good as the key
		err = fmt.Errorf("fetch the App's credentials: %w", failure.Err)
	}
	return app, err
}

// InstallURL is where an App is installed, given the address of its public page.
func InstallURL(appURL string) string { return appURL + "/installations/new" }
