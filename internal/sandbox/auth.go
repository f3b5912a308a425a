package sandbox

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v4"
)

// appKey is shared by every App of the process, because making one takes longer than most tests.
var appKey = sync.OnceValue(func() *rsa.PrivateKey {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		panic(err) // only a key size can be at fault
	}
	return key
})

func appKeyPEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(appKey())})
}

// A principal is whoever makes a request: nobody, a user, a user through an
// App, an installation (whose account is the App's bot), or an App by its JWT.
type principal struct {
	account      *account
	app          *app
	installation *installation
	// A token may be narrower than its installation.
	onlyPermissions Permissions
	onlyRepos       []*repository
}

func (p principal) isJWT() bool { return p.app != nil && p.account == nil }

// isApp reports whether the App itself acts, and not a user through it.
func (p principal) isApp() bool { return p.isJWT() || p.installation != nil }

func (p principal) name() string {
	switch {
	case p.isJWT():
		return p.app.bot.login
	case p.account != nil:
		return p.account.login
	}
	return ""
}

func (p principal) covers(repo *repository) bool {
	return p.installation != nil && p.installation.covers(repo) && (p.onlyRepos == nil || slices.Contains(p.onlyRepos, repo))
}

func (p principal) permitted(name string, write bool) bool {
	return p.installation.permissions.allow(name, write) && (p.onlyPermissions == nil || p.onlyPermissions.allow(name, write))
}

func (p principal) sees(repo *repository) bool {
	return !repo.private || p.covers(repo) || repo.roleOf(p.account) >= RoleRead
}

// A need is what an endpoint asks of its caller.
type need struct {
	permissions string // of an installation: any one of these, separated by spaces
	write       bool
	role        Role // of a user
}

func reading(permissions string) need            { return need{permissions: permissions} }
func writing(permissions string, role Role) need { return need{permissions, true, role} }

func (p principal) authorize(repo *repository, n need) error {
	switch {
	case !p.sees(repo):
		return errNotFound
	case p.installation != nil:
		if !p.covers(repo) && !n.write && n.role == RoleNone {
			return nil // a public repository
		}
		if !p.covers(repo) || !slices.ContainsFunc(strings.Fields(n.permissions), func(name string) bool { return p.permitted(name, n.write) }) {
			return errIntegration
		}
	case n.role == RoleNone:
	case p.account == nil:
		return errUnauthenticated
	case repo.roleOf(p.account) < n.role:
		return refuse(http.StatusForbidden, "Must have %s access to the repository.", n.role)
	}
	if n.write && repo.archived && n.permissions != "administration" {
		return refuse(http.StatusForbidden, "Repository was archived so is read-only.")
	}
	return nil
}

type token struct {
	principal
	// The times are by the real clock, which clients share.
	known   time.Time // when all of GitHub's servers have heard of it
	expires time.Time
}

var (
	errBadCredentials = refuse(http.StatusUnauthorized, "Bad credentials")
	errYoungToken     = refuse(http.StatusUnauthorized, "Bad credentials")
	errSuspended      = refuse(http.StatusForbidden, "This installation has been suspended")
)

func (s *Sandbox) authenticate(r *http.Request) (principal, error) {
	header := r.Header.Get("Authorization")
	if header == "" {
		return principal{}, nil
	}
	_, secret, _ := strings.Cut(header, " ")
	if user, password, ok := r.BasicAuth(); ok {
		secret = cmp.Or(password, user)
	}
	if t, ok := s.tokens[secret]; ok {
		switch i := t.installation; {
		case time.Now().After(t.expires), i != nil && !slices.Contains(s.installations, i):
			return t.principal, errBadCredentials
		case i != nil && !i.suspended.IsZero():
			return t.principal, errSuspended
		case time.Now().Before(t.known):
			return t.principal, errYoungToken
		}
		return t.principal, nil
	}
	if a := s.account(secret); a != nil && a.kind == kindUser {
		return principal{account: a}, nil
	}
	if strings.HasPrefix(secret, "eyJ") {
		return s.authenticateApp(secret)
	}
	return principal{}, errBadCredentials
}

func (s *Sandbox) authenticateApp(signed string) (principal, error) {
	claims := jwt.MapClaims{}
	parser := jwt.NewParser(jwt.WithValidMethods([]string{"RS256"}), jwt.WithoutClaimsValidation(), jwt.WithJSONNumber())
	if _, err := parser.ParseWithClaims(signed, claims, func(*jwt.Token) (any, error) { return &appKey().PublicKey, nil }); err != nil {
		return principal{}, errBadJWT
	}
	issuer := fmt.Sprint(claims["iss"])
	a := find(s.apps, func(a *app) bool { return issuer == strconv.FormatInt(a.id, 10) || issuer == a.clientID })
	issued, issuedErr := strconv.ParseInt(fmt.Sprint(claims["iat"]), 10, 64)
	expires, expiresErr := strconv.ParseInt(fmt.Sprint(claims["exp"]), 10, 64)
	switch now := time.Now().Unix(); {
	case a == nil:
		return principal{}, refuse(http.StatusNotFound, "Integration not found")
	case issuedErr != nil || issued > now:
		return principal{}, refuse(http.StatusUnauthorized, "'Issued at' claim ('iat') must be an Integer representing the time that the assertion was issued")
	case expiresErr != nil || expires <= now:
		return principal{}, refuse(http.StatusUnauthorized, "'Expiration time' claim ('exp') must be a numeric value representing the future time at which the assertion expires")
	case expires > now+600:
		return principal{}, refuse(http.StatusUnauthorized, "'Expiration time' claim ('exp') is too far in the future")
	}
	return principal{app: a}, nil
}

// mintToken returns a token in the long form, ghs_APPID_JWT, with its dots and dashes.
func (s *Sandbox) mintToken(p principal, life time.Duration) (string, time.Time) {
	header := base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"ES256","typ":"JWT"}`))
	secret := fmt.Sprintf("ghs_%d_%s.%s.%s-%s_%s", p.app.id, header, strings.Repeat(rand.Text(), 8), rand.Text(), rand.Text(), rand.Text())
	expires := time.Now().Add(life).UTC().Truncate(time.Second)
	s.tokens[secret] = &token{principal: p, expires: expires}
	return secret, expires
}

func (c *call) createToken() (any, error) {
	var in struct {
		Repositories  []string
		RepositoryIDs []int64 `json:"repository_ids"`
		Permissions   Permissions
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	i, err := c.ownInstallation()
	if err != nil {
		return nil, err
	}
	if !i.suspended.IsZero() {
		return nil, errSuspended
	}
	p := principal{account: i.app.bot, app: i.app, installation: i}
	granted, selection := i.permissions, i.selection()
	if len(in.Permissions) > 0 {
		for name, level := range in.Permissions {
			if !i.permissions.allow(name, level != "read") {
				return nil, unprocessable("The permissions requested are not granted to this installation.")
			}
		}
		granted = Permissions{"metadata": "read"}
		maps.Copy(granted, in.Permissions)
		p.onlyPermissions = granted
	}
	if asked := len(in.Repositories) + len(in.RepositoryIDs); asked > 0 {
		selection = "selected"
		p.onlyRepos = filter(c.repos, func(r *repository) bool {
			return i.covers(r) && (slices.Contains(in.Repositories, r.name) || slices.Contains(in.RepositoryIDs, r.id))
		})
		if len(p.onlyRepos) < asked {
			return nil, unprocessable("There is at least one repository that does not exist or is not accessible to the parent installation.")
		}
	}
	secret, expires := c.mintToken(p, cmp.Or(c.hardships.TokenLife, time.Hour))
	c.tokens[secret].known = time.Now().Add(c.hardships.TokenLag)
	return struct {
		Token       string      `json:"token"`
		ExpiresAt   stamp       `json:"expires_at"`
		Permissions Permissions `json:"permissions"`
		Selection   string      `json:"repository_selection"`
	}{secret, stamp{expires}, granted, selection}, nil
}
