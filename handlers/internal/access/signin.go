package access

import (
	"crypto/hmac"
	"crypto/rand"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/handlers/internal/problem"
	"github.com/submit-queue/submit-queue/internal/github"
)

// The routes of signing in and out. CallbackPath is also in the App's manifest.
const (
	SignInPath   = "/auth/sign-in"
	CallbackPath = "/auth/callback"
	SignOutPath  = "/auth/sign-out"
)

const (
	attemptCookie = "submit_queue_sign_in"
	attemptLife   = 10 * time.Minute
)

// SignInURL is where a browser starts, or "" if sign-in is not set up. It is absolute, since
// cookies must be set on the host that GitHub sends the browser back to.
func (g *Guard) SignInURL() string {
	if s := g.settings; s.PublicURL == "" || s.ClientID == "" || s.ClientSecret == "" {
		return ""
	}
	return g.settings.PublicURL + SignInPath
}

func (g *Guard) oauth() (*github.OAuth, error) {
	if g.SignInURL() == "" {
		return nil, problem.New(http.StatusNotFound, "Sign-in is not set up. The server needs `SUBMIT_QUEUE_PUBLIC_URL`, `SUBMIT_QUEUE_CLIENT_ID` and `SUBMIT_QUEUE_CLIENT_SECRET`.")
	}
	return g.github.OAuth(g.settings.ClientID, g.settings.ClientSecret, g.settings.PublicURL+CallbackPath), nil
}

// SignIn sends the browser to GitHub, and remembers which of our pages it came from.
func (g *Guard) SignIn(w http.ResponseWriter, r *http.Request) error {
	oauth, err := g.oauth()
	if err != nil {
		return err
	}
	attempt := url.Values{"state": {rand.Text()}}
	if page, ours := strings.CutPrefix(r.Referer(), g.settings.PublicURL+"/"); ours && !strings.HasPrefix(page, "auth/") {
		attempt.Set("page", page)
	}
	g.setCookie(w, attemptCookie, attempt.Encode(), attemptLife)
	http.Redirect(w, r, oauth.AuthorizeURL(attempt.Get("state")), http.StatusFound)
	return nil
}

// Callback takes the browser back from GitHub, and begins its session.
func (g *Guard) Callback(w http.ResponseWriter, r *http.Request) error {
	oauth, err := g.oauth()
	if err != nil {
		return err
	}
	answer := r.URL.Query()
	attempt, err := url.ParseQuery(g.cookie(r, attemptCookie))
	if state := attempt.Get("state"); err != nil || state == "" || !hmac.Equal([]byte(state), []byte(answer.Get("state"))) {
		return problem.New(http.StatusBadRequest, "This sign-in did not start in this browser, or took more than ten minutes. Sign in again.")
	}
	g.setCookie(w, attemptCookie, "", -time.Second)
	if answer.Get("code") == "" {
		return problem.New(http.StatusForbidden, "The sign-in was declined on GitHub, or the App's callback URL is not `%s`.", g.settings.PublicURL+CallbackPath)
	}
	token, err := oauth.Exchange(r.Context(), answer.Get("code"))
	if refusedWith(err, http.StatusUnauthorized) {
		return problem.New(http.StatusUnauthorized, "GitHub refused the sign-in. Sign in again; if that fails too, the server's client id or secret is wrong.")
	}
	if err != nil {
		return explain(err)
	}
	login, err := g.github.User(token.Token).Login(r.Context())
	if err != nil {
		return explain(err)
	}
	if err := g.begin(w, r, login, token); err != nil {
		return err
	}
	http.Redirect(w, r, g.settings.PublicURL+"/"+attempt.Get("page"), http.StatusSeeOther)
	return nil
}

// SignOut ends the viewer's session on every server.
func (g *Guard) SignOut(w http.ResponseWriter, r *http.Request, v Viewer) error {
	if v.SignedIn() {
		if err := g.store.EndSession(r.Context(), v.session); err != nil {
			return err
		}
		g.setCookie(w, sessionCookie, "", -time.Second)
	}
	http.Redirect(w, r, g.settings.PublicURL+"/", http.StatusSeeOther)
	return nil
}
