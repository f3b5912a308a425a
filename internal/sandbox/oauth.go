package sandbox

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

const userTokenLife = 8 * time.Hour

// authorizeUser shows a button for each user, unless the parameter "login" names one.
func (c *call) authorizeUser() (any, error) {
	a, err := found(find(c.apps, func(a *app) bool { return a.clientID == c.query("client_id") }))
	if err != nil {
		return nil, err
	}
	callback := cmp.Or(append([]string{c.query("redirect_uri")}, a.callbackURLs...)...)
	if !slices.Contains(a.callbackURLs, callback) && (len(a.callbackURLs) > 0 || checkWebhook(callback) != nil) {
		return nil, refuse(http.StatusBadRequest, "The redirect_uri is not associated with this application.")
	}
	user := c.account(c.query("login"))
	if user == nil || user.kind != kindUser {
		hidden := c.r.URL.Query()
		hidden.Del("login")
		return c.ask(choicePage{
			Title: "Sign in to " + a.name + " as", Method: http.MethodGet, Hidden: hidden,
			Field: "login", Choices: c.logins(func(a *account) bool { return a.kind == kindUser }),
		})
	}
	if !a.openTo(user) {
		return nil, errNotFound
	}
	code := c.issueCode(grant{app: a, user: user, redirect: callback, challenge: c.query("code_challenge")}, 10*time.Minute)
	return c.redirect(callback, map[string]string{"code": code, "state": c.query("state")})
}

// exchangeCode answers 200 even when it refuses, and with a form unless asked for JSON.
func (c *call) exchangeCode() (any, error) {
	in := c.form()
	var fields map[string]string
	if json.Unmarshal(c.body, &fields) == nil {
		for name, value := range fields {
			in.Set(name, value)
		}
	}
	if id, secret, ok := c.r.BasicAuth(); ok {
		in.Set("client_id", id)
		in.Set("client_secret", secret)
	}
	out := c.grantToken(in)
	if strings.Contains(c.r.Header.Get("Accept"), "json") {
		return out, nil
	}
	form := url.Values{"error": {out.Error}, "error_description": {out.Description}}
	if out.Error == "" {
		form = url.Values{"access_token": {out.Token}, "token_type": {out.Type}, "expires_in": {strconv.Itoa(out.ExpiresIn)}}
	}
	return raw{"application/x-www-form-urlencoded", []byte(form.Encode())}, nil
}

type userTokenJSON struct {
	Token       string `json:"access_token,omitempty"`
	Type        string `json:"token_type,omitempty"`
	ExpiresIn   int    `json:"expires_in,omitempty"`
	Error       string `json:"error,omitempty"`
	Description string `json:"error_description,omitempty"`
}

func (c *call) grantToken(in url.Values) userTokenJSON {
	a := find(c.apps, func(a *app) bool {
		return a.clientID == in.Get("client_id") && a.clientSecret == in.Get("client_secret")
	})
	if a == nil {
		return userTokenJSON{Error: "incorrect_client_credentials", Description: "The client_id and/or client_secret passed are incorrect."}
	}
	g, ok := c.redeemCode(in.Get("code"))
	proof := sha256.Sum256([]byte(in.Get("code_verifier")))
	switch {
	case !ok || g.app != a || g.user == nil, g.challenge != "" && g.challenge != base64.RawURLEncoding.EncodeToString(proof[:]):
		return userTokenJSON{Error: "bad_verification_code", Description: "The code passed is incorrect or expired."}
	case cmp.Or(in.Get("redirect_uri"), g.redirect) != g.redirect:
		return userTokenJSON{Error: "redirect_uri_mismatch", Description: "The redirect_uri MUST match the registered callback URL for this application."}
	}
	secret := "ghu_" + rand.Text() + rand.Text()[:10]
	c.tokens[secret] = &token{principal: principal{account: g.user, app: a}, expires: time.Now().Add(userTokenLife)}
	return userTokenJSON{Token: secret, Type: "bearer", ExpiresIn: int(userTokenLife.Seconds())}
}

// sharedRepos returns the repositories of an installation in which the caller was given a role.
func (c *call) sharedRepos(i *installation) []*repository {
	return filter(c.repos, func(r *repository) bool { return i.covers(r) && r.grantedRole(c.who.account) > RoleNone })
}

func (c *call) userInstallations() ([]*installation, error) {
	if c.who.app == nil || c.who.isApp() {
		return nil, refuse(http.StatusForbidden, "You must authenticate with an access token authorized to a GitHub App in order to list installations")
	}
	return filter(c.ownInstallations(), func(i *installation) bool { return len(c.sharedRepos(i)) > 0 }), nil
}

func (c *call) listUserInstallations() (any, error) {
	all, err := c.userInstallations()
	return struct {
		TotalCount    int                 `json:"total_count"`
		Installations []*installationJSON `json:"installations"`
	}{len(all), each(page(c, all), c.installationJSON)}, err
}

func (c *call) listUserInstallationRepos() (any, error) {
	all, err := c.userInstallations()
	if err != nil {
		return nil, err
	}
	i, err := found(find(all, func(i *installation) bool { return i.id == c.number("id") }))
	if err != nil {
		return nil, err
	}
	repos := c.sharedRepos(i)
	return repositoriesJSON{len(repos), each(page(c, repos), c.repoJSON), i.selection()}, nil
}
