package access

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/handlers/internal/problem"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

const (
	sessionCookie = "submit_queue_session"
	// maxSession is for Apps whose users' tokens do not expire.
	maxSession = 7 * 24 * time.Hour
)

// secret is the random value of a session's cookie. The session's id, the key that seals it and
// its CSRF token all derive from it, so servers share no key and the database holds no usable token.
type secret string

func (s secret) derive(purpose string) []byte {
	mac := hmac.New(sha256.New, []byte(s))
	mac.Write([]byte(purpose))
	return mac.Sum(nil)
}

func (s secret) id() store.SessionID { return store.SessionID(hex.EncodeToString(s.derive("id"))) }

func (s secret) cipher() (cipher.AEAD, error) {
	block, err := aes.NewCipher(s.derive("key"))
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// session is what is sealed.
type session struct {
	Login queue.Login `json:"login"`
	Token string      `json:"token"`
}

func (g *Guard) begin(w http.ResponseWriter, r *http.Request, login queue.Login, token github.UserToken) error {
	switch old, err := g.resume(r); {
	case err != nil:
		return err
	case old.SignedIn() && old.Login.Is(login):
		return nil // another tab has signed in meanwhile, and its forms must stay valid
	case old.SignedIn():
		if err := g.store.EndSession(r.Context(), old.session); err != nil {
			return err
		}
	}
	s := secret(rand.Text())
	aead, err := s.cipher()
	if err != nil {
		return err
	}
	plain, err := json.Marshal(session{Login: login, Token: token.Token})
	if err != nil {
		return err
	}
	life := maxSession
	if !token.Expires.IsZero() {
		life = min(life, time.Until(token.Expires))
	}
	if err := g.store.PutSession(r.Context(), s.id(), aead.Seal(nil, nil, plain, nil), time.Now().Add(life)); err != nil {
		return err
	}
	g.setCookie(w, sessionCookie, string(s), life)
	return nil
}

func (g *Guard) resume(r *http.Request) (Viewer, error) {
	s := secret(g.cookie(r, sessionCookie))
	if s == "" {
		return Viewer{}, nil
	}
	sealed, err := g.store.Session(r.Context(), s.id())
	if err != nil || sealed == nil {
		return Viewer{}, err
	}
	aead, err := s.cipher()
	if err != nil {
		return Viewer{}, err
	}
	plain, err := aead.Open(nil, nil, sealed, nil)
	if err != nil {
		return Viewer{}, err
	}
	var found session
	if err := json.Unmarshal(plain, &found); err != nil {
		return Viewer{}, err
	}
	return Viewer{Login: found.Login, CSRF: hex.EncodeToString(s.derive("csrf")), token: found.Token, session: s.id()}, nil
}

// ErrSessionEnded answers a form from a page that was shown to someone who is no longer signed in.
var ErrSessionEnded = problem.New(http.StatusUnauthorized, "Your session has ended, so nothing was changed. Sign in, and try again.")

// CheckForm refuses a POST that only a cookie vouches for, unless it has the session's CSRF token.
func (v Viewer) CheckForm(r *http.Request) error {
	if v.SignedIn() && !hmac.Equal([]byte(r.PostFormValue("csrf")), []byte(v.CSRF)) {
		return problem.New(http.StatusForbidden, "This did not come from a page of your present session. Reload the page and try again. A program must send a token instead of a cookie.")
	}
	return nil
}

func (g *Guard) secure() bool { return strings.HasPrefix(g.settings.PublicURL, "https://") }

// cookieName has the prefix that keeps a sibling domain from setting the cookie, where browsers allow it.
func (g *Guard) cookieName(name string) string {
	if g.secure() {
		return "__Host-" + name
	}
	return name
}

func (g *Guard) cookie(r *http.Request, name string) string {
	c, err := r.Cookie(g.cookieName(name))
	if err != nil {
		return ""
	}
	return c.Value
}

// setCookie deletes the cookie if its life is negative.
func (g *Guard) setCookie(w http.ResponseWriter, name, value string, life time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: g.cookieName(name), Value: value, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, Secure: g.secure(), SameSite: http.SameSiteLaxMode,
	})
}
