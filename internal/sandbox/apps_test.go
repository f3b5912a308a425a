package sandbox_test

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

func TestStartWritesEnvAndStaysOnLoopback(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "not/yet")
	w := newWorld(t, sandbox.Options{Dir: dir})
	env, _ := os.ReadFile(filepath.Join(dir, "env"))
	w.contains(string(env), "SUBMIT_QUEUE_GITHUB_URL="+w.URL()+"\n", "SUBMIT_QUEUE_CLIENT_SECRET="+w.ClientSecret(), "KEY_FILE="+w.KeyFile())
	_, err := sandbox.Start(t.Context(), sandbox.Options{Listen: "0.0.0.0:0"})
	w.contains(fmt.Sprint(err), "use a loopback address")
	_, err = sandbox.Start(t.Context(), sandbox.Options{Webhook: "localhost/webhook"})
	w.contains(fmt.Sprint(err), "use a loopback URL")
}

func TestAppAuthentication(t *testing.T) {
	w := newWorld(t)
	app := w.jwt()
	w.want(w.do(app, "GET /app"), "slug", "submit-queue")
	w.want(w.do(w.bot, "GET /apps/submit-queue"), "slug", "submit-queue")
	w.refused(w.signJWT(w.AppID(), 11*time.Minute), "GET /app", nil, 401, "too far in the future")
	w.refused(w.signJWT(w.AppID(), -time.Second), "GET /app", nil, 401, "'exp'")
	w.refused(app[:len(app)-8], "GET /app", nil, 401, "could not be decoded")
	w.refused(w.bot, "GET /app", nil, 401, "could not be decoded")
	w.refused(app, "GET ~", nil, 401, "Bad credentials")

	id := w.do(app, "GET ~/installation").at("id")
	w.want(w.do(app, "GET /app/installations"), "*.id", id)
	mint := "POST /app/installations/" + id + "/access_tokens"
	narrow := w.do(app, mint, obj{"permissions": obj{"contents": "read"}}).at("token")
	w.contains(narrow, fmt.Sprintf("ghs_%d_", w.AppID()), ".", "-")
	w.want(w.do(narrow, "GET /installation/repositories"), "repositories.*.full_name", widgets)
	w.refused(narrow, "GET ~/pulls", nil, 403, "not accessible by integration")
	w.refused(app, mint, obj{"permissions": obj{"administration": "write"}}, 422, "not granted")

	w.Suspend("acme")
	w.refused(w.bot, "GET ~", nil, 403, "suspended")
	w.refused(app, mint, nil, 403, "suspended")
	w.Unsuspend("acme")
	w.do(w.bot, "GET ~")
	w.ExpireTokens()
	w.refused(w.bot, "GET ~", nil, 401, "Bad credentials")
	w.SetEvents("push")
	w.Uninstall("acme")
	w.refused(app, mint, nil, 404, "")
	w.Install("acme")
	w.want(w.events("installation"), "*.action", "suspend unsuspend new_permissions_accepted deleted created")
}

func TestRolesAndPrivacy(t *testing.T) {
	w := newWorld(t)
	w.AddUser("lead", sandbox.RoleMaintain)
	w.do("admin", "PUT ~/collaborators/reviewer", obj{"permission": "triage"})
	for login, want := range map[string][2]string{"lead": {"write", "maintain"}, "reviewer": {"read", "triage"}, "outsider": {"read", "read"}} {
		w.want(w.do(w.bot, "GET ~/collaborators/"+login+"/permission"), "permission", want[0], "role_name", want[1])
	}
	w.want(w.do(w.bot, "GET ~/collaborators"), "*.login", "admin writer reviewer lead")
	w.want(w.do("lead", "GET /user"), "login", "lead")
	w.want(w.do(w.bot, "GET /users/"+url.PathEscape(w.BotLogin())), "type", "Bot")

	w.do("admin", "POST /orgs/acme/repos", obj{"name": "secret", "private": true, "auto_init": true})
	w.refused("admin", "POST /orgs/acme/repos", obj{"name": "Secret"}, 422, "already exists")
	w.want(w.do(w.bot, "GET /repos/acme/secret"), "custom_properties.platforms.#", "2")
	w.refused("outsider", "GET /repos/acme/secret", nil, 404, "")
	w.want(w.do("", "GET /orgs/acme/repos"), "*.name", "widgets")
	w.SelectRepositories("acme", widgets)
	w.refused(w.bot, "GET /repos/acme/secret", nil, 404, "")
	w.want(w.events("installation_repositories"), "*.action", "added removed")
}

func TestRenameAndTransfer(t *testing.T) {
	w := newWorld(t)
	id := w.do("admin", "PATCH ~", obj{"name": "gadgets"}).at("id")
	moved := w.fetch("GET", "/api/v3"+repo+"/branches?per_page=1", "")
	w.equal("redirect", []any{moved.status, moved.header.Get("Location")}, []any{301, w.URL() + "/api/v3/repositories/" + id + "/branches?per_page=1"})
	w.want(w.do(w.bot, "GET /repositories/"+id+"/branches"), "*.name", "main")
	w.refused(w.bot, "POST ~/labels", obj{"name": "x"}, 307, "Moved")

	w.AddOrganization("globex")
	w.Install("globex")
	w.do("admin", "POST /repos/acme/gadgets/transfer", obj{"new_owner": "globex"})
	w.refused(w.bot, "POST /repos/globex/gadgets/labels", obj{"name": "x"}, 403, "not accessible")
	w.want(w.events("repository"), "*.action", "renamed transferred", "1.installation.id", fmt.Sprint(w.InstallationID("globex")))
}

func (r response) redirected(parameter string) string {
	to, _ := url.Parse(r.header.Get("Location"))
	return to.Query().Get(parameter)
}

func TestManifestFlowMakesAUsableApp(t *testing.T) {
	w := newWorld(t)
	register := func(manifest string) response {
		return w.fetch("POST", "/organizations/acme/settings/apps/new?state=s", url.Values{"manifest": {manifest}}.Encode())
	}
	w.contains(register(`{"url": "x", "default_events": ["push"]}`).body, "not supported by permissions")
	back := register(`{"name": "Mine", "url": "x", "redirect_url": "` + w.URL() + `/done", "default_permissions": {"issues": "write"}}`)
	w.equal("state", back.redirected("state"), "s")
	convert := "POST /app-manifests/" + back.redirected("code") + "/conversions"
	made := w.do("", convert)
	w.want(made, "owner.login", "acme", "pem", string(w.PrivateKey()))
	w.refused("", convert, nil, 404, "")
	w.want(w.do("admin", "GET /apps/mine"), "id", made.at("id"))
	w.refused(w.bot, "GET /apps/mine", nil, 404, "Not Found")

	install := made.at("html_url") + "/installations/new"
	w.contains(w.fetch("GET", install, "").body, `value="acme"`)
	w.equal("installing a private App elsewhere", w.fetch("POST", install, "account=writer").status, 422)
	w.fetch("POST", install, "account=acme")
	app := w.signJWT(made.at("id"), time.Minute)
	token := w.do(app, "POST /app/installations/"+w.do(app, "GET ~/installation").at("id")+"/access_tokens").at("token")
	w.want(w.do(token, "POST ~/issues", obj{"title": "Hello"}), "user.login", "mine[bot]")
	w.want(w.events("ping"), "#", "1", "0.installation", "null")
}

func TestSignIn(t *testing.T) {
	w := newWorld(t)
	authorize := "/login/oauth/authorize?" + url.Values{"client_id": {w.ClientID()}, "state": {`"s"`}, "redirect_uri": {w.URL() + "/back"}}.Encode()
	w.contains(w.fetch("GET", authorize, "").body, `name="login" value="reviewer"`, `value="&#34;s&#34;"`)
	back := w.fetch("GET", authorize+"&login=reviewer", "")
	w.equal("state", back.redirected("state"), `"s"`)
	exchange := func(secret string) doc {
		form := url.Values{"client_id": {w.ClientID()}, "client_secret": {secret}, "code": {back.redirected("code")}}
		return decode([]byte(w.fetch("POST", "/login/oauth/access_token", form.Encode(), "Accept", "application/json").body))
	}
	w.want(exchange("wrong"), "error", "incorrect_client_credentials")
	token := exchange(w.ClientSecret()).at("access_token")
	w.want(exchange(w.ClientSecret()), "error", "bad_verification_code")

	w.want(w.do(token, "GET /user"), "login", "reviewer")
	w.want(w.do(token, "GET ~"), "permissions.push", "true", "permissions.admin", "false")
	id := w.do(token, "GET /user/installations").at("installations.0.id")
	w.want(w.do(token, "GET /user/installations/"+id+"/repositories"), "repositories.*.name", "widgets")
	w.refused("reviewer", "GET /user/installations", nil, 403, "authorized to a GitHub App")
}
