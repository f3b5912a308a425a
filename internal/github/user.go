package github

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

// User acts with a person's token. GitHub's rejection of it is a [*RefusedError] with status 401.
type User struct {
	client *client
}

// User returns a handle for a person's token. It makes no call.
func (a *App) User(token string) *User { return a.host.user(token) }

// NewUser is [App.User] for those who have no App. With no token it sees what the public sees.
func NewUser(githubURL, token string) (*User, error) {
	h, err := newHost(githubURL)
	if err != nil {
		return nil, err
	}
	return h.user(token), nil
}

func (h *host) user(token string) *User {
	own := *h
	own.observe = nil // a person's budget is not ours to report
	t := own.newTransport()
	c := newClient(t, t, nil)
	if token != "" {
		c.Client = c.WithAuthToken(token)
	}
	return &User{client: c}
}

// Login says whose token it is.
func (u *User) Login(ctx context.Context) (queue.Login, error) {
	user, err := get[account](WithWorth(ctx, WorthLanding), u.client, "user")
	return user.Login, err
}

// Role is the person's access to a repository: [queue.RoleNone] if their token cannot see it.
// It tells what the person may do, which can be more than the token may.
func (u *User) Role(ctx context.Context, repository Repository) (queue.Role, error) {
	found, err := get[repositoryJSON](WithWorth(ctx, WorthLanding), u.client, repoPath(repository.Owner, repository.Name))
	switch may := found.Permissions; {
	case hidden(err):
		return queue.RoleNone, nil
	case err != nil, found.ID != repository.ID: // another repository may have taken the name
		return queue.RoleNone, err
	case may.Admin:
		return queue.RoleAdmin, nil
	case may.Maintain:
		return queue.RoleMaintain, nil
	case may.Push:
		return queue.RoleWrite, nil
	case may.Triage:
		return queue.RoleTriage, nil
	}
	return queue.RoleRead, nil
}

// FindRepo returns a handle that acts on a repository as the person.
func (u *User) FindRepo(ctx context.Context, owner queue.Login, name string) (*Repo, error) {
	found, err := get[repositoryJSON](ctx, u.client, repoPath(owner, name))
	if err != nil {
		return nil, err
	}
	return &Repo{repository: found.repository(0), client: u.client}, nil
}

// OAuth signs people in through the App.
type OAuth struct {
	host                       *host
	clientID, secret, redirect string
}

// OAuth returns the sign-in flow. RedirectURL must be one of the App's callback URLs.
func (a *App) OAuth(clientID, clientSecret, redirectURL string) *OAuth {
	return &OAuth{host: a.host, clientID: clientID, secret: clientSecret, redirect: redirectURL}
}

// AuthorizeURL is where to send the browser. It comes back with a code and the same state.
func (o *OAuth) AuthorizeURL(state string) string {
	query := url.Values{"client_id": {o.clientID}, "redirect_uri": {o.redirect}, "state": {state}}
	return o.host.web + "/login/oauth/authorize?" + query.Encode()
}

// UserToken is the result of signing in.
type UserToken struct {
	Token   string
	Expires time.Time // zero if it never does
}

// Exchange trades the code for a token. A wrong or used code is a [*RefusedError].
func (o *OAuth) Exchange(ctx context.Context, code string) (UserToken, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	form := url.Values{"client_id": {o.clientID}, "client_secret": {o.secret}, "redirect_uri": {o.redirect}, "code": {code}}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, o.host.web+"/login/oauth/access_token", strings.NewReader(form.Encode()))
	if err != nil {
		return UserToken{}, err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	req.Header.Set("Accept", "application/json")
	resp, err := o.host.fetch(req)
	if err != nil {
		return UserToken{}, fmt.Errorf("sign in: %w", err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return UserToken{}, fmt.Errorf("sign in: %w", classify(req, resp, complaint(resp)))
	}
	var answer struct {
		Token       string `json:"access_token"`
		ExpiresIn   int    `json:"expires_in"`
		Error       string `json:"error"`
		Description string `json:"error_description"`
	}
	if err := json.NewDecoder(resp.Body).Decode(&answer); err != nil {
		return UserToken{}, fmt.Errorf("sign in: %w", err)
	}
	if answer.Token == "" { // failures come with status 200
		return UserToken{}, &RefusedError{Status: http.StatusUnauthorized, Message: cmp.Or(answer.Description, answer.Error, "no token was given")}
	}
	token := UserToken{Token: answer.Token}
	if answer.ExpiresIn > 0 {
		token.Expires = time.Now().Add(time.Duration(answer.ExpiresIn) * time.Second)
	}
	return token, nil
}
