package access

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"net/url"
	"slices"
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
	// Each attempt has its own cookie, named after its state, so that tabs can sign in side by side.
	attemptCookie = "submit_queue_sign_in_"
	attemptLife   = 10 * time.Minute
	// These keep the cookies within the few kilobytes that proxies allow for a header.
	maxAttempts   = 5
	maxReturnPath = 600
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

// Referrer gives the path and query of the page of ours that a request came from, or "".
func (g *Guard) Referrer(r *http.Request) string {
	page, ours := strings.CutPrefix(r.Referer(), g.settings.PublicURL+"/")
	if !ours || g.settings.PublicURL == "" || strings.HasPrefix(page, "auth/") {
		return ""
	}
	return "/" + page
}

// SignIn sends the browser to GitHub, and remembers the page to come back to: the one that the
// parameter "page" names, or else the one that it came from.
func (g *Guard) SignIn(w http.ResponseWriter, r *http.Request) error {
	oauth, err := g.oauth()
	if err != nil {
		return err
	}
	page := url.QueryEscape(strings.TrimPrefix(cmp.Or(r.URL.Query().Get("page"), g.Referrer(r)), "/"))
	if len(page) > maxReturnPath {
		page = ""
	}
	// Browsers send the oldest cookie first.
	open := slices.DeleteFunc(r.Cookies(), func(c *http.Cookie) bool { return !strings.HasPrefix(c.Name, g.cookieName(attemptCookie)) })
	state := rand.Text()
	g.setCookie(w, attemptCookie+state, "page="+page, attemptLife)
	for _, c := range open[:max(0, len(open)+1-maxAttempts)] {
		g.setCookie(w, strings.TrimPrefix(c.Name, g.cookieName("")), "", -time.Second)
	}
	http.Redirect(w, r, oauth.AuthorizeURL(state), http.StatusFound)
	return nil
}

// Callback takes the browser back from GitHub, and begins its session.
func (g *Guard) Callback(w http.ResponseWriter, r *http.Request) error {
	oauth, err := g.oauth()
	if err != nil {
		return err
	}
	answer := r.URL.Query()
	cookie := attemptCookie + answer.Get("state")
	attempt, err := url.ParseQuery(g.cookie(r, cookie))
	if err != nil || !attempt.Has("page") {
		return problem.New(http.StatusBadRequest, "This sign-in did not start in this browser, or took more than ten minutes. Sign in again.")
	}
	g.setCookie(w, cookie, "", -time.Second)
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
