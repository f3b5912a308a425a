package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/setup"
	"github.com/submit-queue/submit-queue/queue"
)

// appExam examines the App's settings and its installation against the server's.
type appExam struct {
	*reporter
	Options
	app      *github.App
	identity github.Identity
}

// examineApp goes through the topics that concern no account.
func examineApp(ctx context.Context, r *reporter, app *github.App, opts Options) (appExam, error) {
	r.begin("credentials")
	identity, err := app.Identity(ctx)
	if _, refused := errors.AsType[*github.RefusedError](err); refused || errors.Is(err, github.ErrNotFound) {
		return appExam{}, r.stop("Check SUBMIT_QUEUE_APP_ID, SUBMIT_QUEUE_GITHUB_URL and this machine's clock, or generate a new private key in the App's settings.",
			"GitHub does not accept this key for App %d: %v", app.ID(), err)
	} else if err != nil {
		return appExam{}, err
	}
	e := appExam{r, opts, app, identity}
	r.pass("App %s (id %d), owned by %s", identity.Slug, identity.ID, e.owner())
	return e, r.run(ctx, step{"git", e.checkGit}, step{"events", e.checkEvents}, step{"webhook", e.checkWebhook},
		step{"deliveries", e.checkDeliveries}, step{"sign-in", e.checkSignIn})
}

// owner names the App's owner.
func (e appExam) owner() string {
	return cmp.Or(string(e.identity.Owner), "the enterprise "+e.identity.Enterprise)
}

// checkSignIn only informs, since a private App is a sound choice where all who use it are members.
func (e appExam) checkSignIn(ctx context.Context) error {
	const fix = `outside collaborators get GitHub's 404 until it is made public, under "Advanced" in its settings`
	switch visibility := e.app.Visibility(ctx, e.identity.Slug); {
	case e.identity.Owner == "":
		e.pass("only members of %s can sign in to the dashboard", e.owner())
	case visibility == github.VisibilityPublic:
		e.pass("the App is public, so anyone can sign in to the dashboard, and sees what GitHub lets them")
	case visibility == github.VisibilityPrivate:
		e.pass("the App is private, so only %s and its members can sign in to the dashboard; %s", e.owner(), fix)
	default:
		e.pass("GitHub does not say whether the App is private; if it is, %s", fix)
	}
	return nil
}

func (e appExam) checkGit(ctx context.Context) error {
	if err := git.CheckVersion(ctx); err != nil {
		e.add(Fail, "Install git 2.39 or later where the server runs.", "%v", err)
	}
	return nil
}

// essentialEvents carry commands and approvals. What most others announce, a resync finds too.
var essentialEvents = []string{"issue_comment", "pull_request", "pull_request_review"}

const (
	// lineEvent carries commands too, but a queue is safe without it.
	lineEvent = "pull_request_review_comment"
	// unlistedEvent is left out of the App's events by GitHub, whether it subscribes or not.
	unlistedEvent = "installation_target"
)

func (e appExam) checkEvents(context.Context) error {
	manifest, err := setup.Manifest(e.PublicURL)
	if err != nil {
		return err
	}
	const fix = `Subscribe under "Permissions & events" in the App's settings.`
	listed := slices.DeleteFunc(manifest.Events, func(event string) bool { return event == unlistedEvent })
	missing := map[Level][]string{}
	for _, event := range listed {
		switch {
		case slices.Contains(e.identity.Events, event):
		case event == lineEvent:
			e.add(Warn, fix, "without %s, commands in comments on lines of a diff are ignored, except that stops such as /hold are found before a landing", event)
		case slices.Contains(essentialEvents, event):
			missing[Fail] = append(missing[Fail], event)
		default:
			missing[Warn] = append(missing[Warn], event)
		}
	}
	if events := missing[Fail]; events != nil {
		e.add(Fail, fix, "commands and approvals are lost without %s", strings.Join(events, ", "))
	}
	if events := missing[Warn]; events != nil {
		e.add(Warn, fix, "some changes are noticed late without %s", strings.Join(events, ", "))
	}
	e.pass("subscribed to all %d that GitHub lists", len(listed))
	return nil
}

func (e appExam) checkWebhook(ctx context.Context) error {
	if !e.HasSecret {
		e.add(Fail, "Set SUBMIT_QUEUE_WEBHOOK_SECRET to the secret in the App's settings.", "the server has no webhook secret, and will not start")
	}
	hook, err := e.app.Hook(ctx)
	if err != nil && !errors.Is(err, github.ErrNotFound) {
		return err
	}
	want := strings.TrimRight(e.PublicURL, "/") + "/webhook"
	fix := fmt.Sprintf("In the App's settings, make the webhook active and set its URL to %s.", want)
	if e.PublicURL == "" {
		fix = "In the App's settings, make the webhook active and set its URL to the server's address followed by /webhook."
	}
	address, err := url.Parse(hook.URL)
	switch {
	case err != nil, hook.URL == "":
		e.add(Fail, fix, "the App has no webhook")
		return nil //nolint:nilerr // reported as a finding
	case !strings.HasSuffix(address.Path, "/webhook"), e.PublicURL != "" && hook.URL != want:
		e.add(Warn, fix, "deliveries go to %s, which does not look like this server", address.Redacted())
	}
	if !hook.HasSecret {
		e.add(Fail, "Set the same secret in the App's settings as in SUBMIT_QUEUE_WEBHOOK_SECRET.", "GitHub does not sign deliveries, so the server refuses them")
	}
	e.pass("signed deliveries go to %s", address.Redacted())
	return nil
}

func (e appExam) checkDeliveries(ctx context.Context) error {
	recent, err := e.app.RecentDeliveries(ctx)
	if err != nil && !errors.Is(err, github.ErrNotFound) {
		return err
	}
	if len(recent) == 0 {
		e.add(Warn, "Start the server, comment on a pull request and run this again.", "GitHub has sent none lately, so the way to the server is untested")
		return nil
	}
	if latest := recent[0]; latest.Failed() {
		e.add(Fail, deliveryFix(latest.Status)+` Then redeliver it under "Advanced" in the App's settings.`,
			"the latest, a %s event at %s, failed: %s (status %d)", latest.Event, latest.At.UTC().Format("2006-01-02 15:04 MST"), latest.Outcome, latest.Status)
		return nil
	}
	failed := slices.DeleteFunc(slices.Clone(recent), func(d github.Delivery) bool { return !d.Failed() })
	e.pass("the latest arrived, as did %d of the last %d", len(recent)-len(failed), len(recent))
	return nil
}

func deliveryFix(status int) string {
	switch status {
	case http.StatusUnauthorized:
		return "Make the secret in the App's settings equal SUBMIT_QUEUE_WEBHOOK_SECRET."
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		return "Point the App's webhook URL at the server's /webhook."
	case http.StatusInternalServerError, http.StatusServiceUnavailable:
		return "Read the server's log: it may be unable to store deliveries."
	}
	return "Start the server, and any tunnel or proxy in front of it."
}

func (e appExam) checkInstallation(ctx context.Context) (github.Installation, *github.Repo, error) {
	e.begin("installation")
	name := string(e.Owner) + "/" + e.Name
	installation, err := e.app.FindInstallation(ctx, e.Owner, e.Name)
	switch {
	case errors.Is(err, github.ErrNotFound):
		return installation, nil, e.notInstalled(name)
	case errors.Is(err, github.ErrMoved):
		return installation, nil, e.stop("Run this again with its new name.", "%s was renamed or transferred", name)
	case errors.Is(err, github.ErrGone), installation.Suspended:
		return installation, nil, e.suspended()
	case err != nil:
		return installation, nil, err
	}
	repository, err := e.app.FindRepository(ctx, e.Owner, e.Name)
	if err != nil {
		return installation, nil, err
	}
	e.checkAllowed(installation.Account)
	if repository.Archived {
		e.add(Fail, "Unarchive it in its settings.", "%s is archived", name)
	}
	e.pass("installed on %s", repository.FullName())
	return installation, e.app.Repo(repository), nil
}

// checkAccount finds the installation on an account.
func (e appExam) checkAccount(ctx context.Context) (github.Installation, error) {
	e.begin("installation")
	all, err := e.app.Installations(ctx)
	if err != nil {
		return github.Installation{}, err
	}
	i := slices.IndexFunc(all, func(installation github.Installation) bool { return installation.Account.Is(e.Owner) })
	if i < 0 {
		return github.Installation{}, e.notInstalled(string(e.Owner))
	}
	installation := all[i]
	if installation.Suspended {
		return github.Installation{}, e.suspended()
	}
	e.checkAllowed(installation.Account)
	e.pass("installed on %s", installation.Account)
	return installation, nil
}

func (e appExam) notInstalled(where string) error {
	return e.stop("Check the name, or install the App at "+github.InstallURL(e.identity.URL), "the App is not installed on %s", where)
}

func (e appExam) suspended() error {
	return e.stop("Unsuspend it in the account's settings, under GitHub Apps.", "the installation on %s is suspended", e.Owner)
}

func (e appExam) checkAllowed(account queue.Login) {
	if !e.identity.Serves(account, e.AllowAccounts) {
		e.add(Fail, fmt.Sprintf("Add %s to SUBMIT_QUEUE_ALLOW_ACCOUNTS.", account), "the server does not serve %s, since the App belongs to %s", account, e.owner())
	}
}

// dispensable says what is lost without each permission that the queue can work without.
var dispensable = map[string]string{
	"actions":        "abandoned runs are not cancelled, and /retest reruns nothing",
	"administration": "a branch with classic protection cannot have a queue",
	"members":        "/cc cannot ask a team for a review, and an owner without write access may not count",
	"workflows":      "pull requests that change a workflow cannot merge",
}

func (e appExam) checkPermissions(installation github.Installation) error {
	e.begin("permissions")
	manifest, err := setup.Manifest(e.PublicURL)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(manifest.Permissions)) {
		need := manifest.Permissions[name]
		// A person's account has no members, and so is never asked for that permission.
		if installation.Permissions.Allow(name, need) || name == "members" && !installation.Organization {
			continue
		}
		fix := "Accept the App's new permissions at " + installation.URL
		if !e.identity.Permissions.Allow(name, need) {
			fix = `Add it under "Permissions & events" in the App's settings, then accept it at ` + installation.URL
		}
		if loss, ok := dispensable[name]; ok {
			e.add(Warn, fix, "without %s: %s, %s", name, need, loss)
		} else {
			e.add(Fail, fix, "the queue needs %s: %s", name, need)
		}
	}
	e.pass("all are granted")
	return nil
}
