package setup

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	_ "embed" // for the page
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/queue"
)

// maxName is GitHub's limit on an App's name.
const maxName = 34

// Options describes the App to create.
type Options struct {
	GitHubURL string
	PublicURL string
	// Organization will own the App. When it is empty, the person in the browser will.
	Organization queue.Login
	// Name must be unique on GitHub. When it is empty, one is made up.
	Name string
	// Public lets other accounts install the App.
	Public  bool
	DataDir string
	// Force allows saved credentials to be replaced.
	Force bool
	// Listen is the address of the page that leads the browser through the flow.
	Listen string
}

// check finds what it can before an App exists, since GitHub shows its key only once.
func (o Options) check() error {
	public, err := url.Parse(o.PublicURL)
	switch {
	case o.PublicURL == "":
		return errors.New("GitHub must know where to send webhooks: pass --public-url, such as https://queue.example.com or a tunnel's address")
	case err != nil, public.Host == "", public.Scheme != "https" && public.Scheme != "http", public.RawQuery+public.Fragment != "":
		return errors.New("--public-url must be a plain web address, such as https://queue.example.com")
	case isLoopback(o.PublicURL) && !isLoopback(o.GitHubURL):
		return fmt.Errorf("GitHub cannot send webhooks to %s: start a tunnel to this machine and pass its address as --public-url", public.Host)
	case utf8.RuneCountInString(o.Name) > maxName:
		return fmt.Errorf("--name is too long: GitHub allows %d characters", maxName)
	}
	if err := o.checkVacant(); err != nil {
		return err
	}
	if err := checkWritable(o.DataDir); err != nil {
		return fmt.Errorf("the credentials could not be saved (%w): choose another --data-dir", err)
	}
	return nil
}

func (o Options) checkVacant() error {
	path := config.CredentialsFile(o.DataDir)
	if _, err := os.Stat(path); err == nil && !o.Force {
		return fmt.Errorf("%s already holds an App's credentials: choose another --data-dir, or pass --force to replace them", path)
	}
	return nil
}

func checkWritable(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	probe, err := os.CreateTemp(dir, "probe")
	if err != nil {
		return err
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

func isLoopback(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback())
}

// Register leads a browser through GitHub's manifest flow and saves the new App's credentials.
// It calls visit with the address to open, and waits until the App exists or ctx ends.
func Register(ctx context.Context, opts Options, visit func(address string)) (github.Registration, error) {
	registrar, err := github.NewRegistrar(opts.GitHubURL)
	if err != nil {
		return github.Registration{}, err
	}
	if err := opts.check(); err != nil {
		return github.Registration{}, err
	}
	manifest, err := Manifest(opts.PublicURL)
	if err != nil {
		return github.Registration{}, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", opts.Listen)
	if err != nil {
		return github.Registration{}, fmt.Errorf("%w; choose another address with --listen", err)
	}
	manifest.Name = cmp.Or(opts.Name, manifest.Name+"-"+strings.ToLower(rand.Text()[:6]))
	manifest.Public = opts.Public

	f := &flow{opts: opts, registrar: registrar, manifest: manifest, state: rand.Text(), saved: make(chan github.Registration, 1)}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /{$}", f.guard(f.begin))
	routes.HandleFunc("GET /created", f.guard(f.finish))
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	defer func() {
		// The last page is still on its way. The limit is for a browser's idle spare connections.
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		if server.Shutdown(grace) != nil {
			server.Close()
		}
	}()

	visit("http://" + listener.Addr().String() + "/?state=" + f.state)
	select {
	case app := <-f.saved:
		return app, nil
	case err := <-failed:
		return github.Registration{}, err
	case <-ctx.Done():
		return github.Registration{}, errors.New("stopped before any credentials were saved; if GitHub has created the App, delete it there and start again")
	}
}

// flow serves the two pages on either side of GitHub's own.
type flow struct {
	opts      Options
	registrar *github.Registrar
	manifest  github.Manifest
	state     string
	saved     chan github.Registration

	mu   sync.Mutex
	app  *github.Registration // kept so that a failure to save it can be mended
	done bool
}

// guard admits only the browser that was given the printed address, so that no other page can
// make us save the credentials of an App of its own.
func (f *flow) guard(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.FormValue("state")), []byte(f.state)) != 1 {
			show(w, http.StatusForbidden, page{Problem: "This link is not from the running set-up. Open the address that it printed in your terminal."})
			return
		}
		next(w, r)
	}
}

func (f *flow) begin(w http.ResponseWriter, r *http.Request) {
	manifest := f.manifest
	manifest.RedirectURL = "http://" + r.Host + "/created" // as the browser sees us, perhaps through a forwarded port
	text, err := json.Marshal(manifest)
	if err != nil {
		show(w, http.StatusInternalServerError, page{Problem: err.Error()})
		return
	}
	show(w, http.StatusOK, page{
		Organization: f.opts.Organization, Manifest: manifest, ManifestJSON: string(text),
		FormURL: f.registrar.FormURL(f.opts.Organization, f.state),
	})
}

func (f *flow) finish(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.app == nil {
		// The code works once, so closing the tab must not abandon the answer.
		app, err := f.registrar.Complete(context.WithoutCancel(r.Context()), r.FormValue("code"))
		if errors.Is(err, github.ErrNotFound) {
			show(w, http.StatusBadRequest, page{Problem: "GitHub does not know this code, which lasts an hour. Open the address in your terminal to start again."})
			return
		} else if err != nil {
			show(w, http.StatusBadGateway, page{Problem: fmt.Sprintf("Could not %v. Reload this page to try again.", err)})
			return
		}
		f.app = &app
	}
	if !f.done {
		if err := f.save(); err != nil {
			show(w, http.StatusInternalServerError, page{Problem: fmt.Sprintf("The App exists, but its credentials are not saved: %v. Leave set-up running, mend that and reload this page.", err)})
			return
		}
		f.done = true
		f.saved <- *f.app
	}
	show(w, http.StatusOK, page{InstallURL: github.InstallURL(f.app.URL)})
}

func (f *flow) save() error {
	if err := f.opts.checkVacant(); err != nil {
		return err
	}
	credentials := config.Credentials{
		GitHubURL: strings.TrimRight(f.opts.GitHubURL, "/"), AppID: int64(f.app.ID), PrivateKey: f.app.PrivateKey,
		WebhookSecret: f.app.WebhookSecret, ClientID: f.app.ClientID, ClientSecret: f.app.ClientSecret, OptIn: new(true),
	}
	return credentials.Save(f.opts.DataDir)
}

type page struct {
	Organization          queue.Login
	Manifest              github.Manifest
	ManifestJSON, FormURL string
	InstallURL            string
	Problem               string
}

//go:embed page.html
var pageSource string

var pageTemplate = template.Must(template.New("page").Parse(pageSource))

func show(w http.ResponseWriter, status int, p page) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'")
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = pageTemplate.Execute(w, p) // fails only when the browser has gone
}
