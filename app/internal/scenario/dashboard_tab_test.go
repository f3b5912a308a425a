package scenario

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/submit-queue/submit-queue/internal/testenv"
)

var screenshots = flag.String("screenshots", "", "a folder for pictures of the pages that the browser stories see")

// tab is one tab of a headless browser, at a world's front door.
type tab struct {
	w   *world
	ctx context.Context
}

// newBrowsedWorld starts a world behind a front door, and a browser with one tab.
func newBrowsedWorld(t *testing.T, door *frontDoor, options ...option) (*world, tab) {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		testenv.Missing(t, "chromium is not on PATH")
	}
	w := newWorld(t, append(options, door.option())...)
	door.leadTo(w)
	flags := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.WSURLReadTimeout(*patience),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("force-prefers-reduced-motion", true), chromedp.WindowSize(1280, 900))
	if os.Geteuid() == 0 {
		flags = append(flags, chromedp.NoSandbox) // Chromium will not start as root otherwise
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5**patience)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, flags...)
	t.Cleanup(cancel)
	return w, tab{w, ctx}.another()
}

// another opens a tab in the same browser.
func (b tab) another() tab {
	ctx, cancel := chromedp.NewContext(b.ctx)
	b.w.t.Cleanup(cancel)
	return tab{b.w, ctx}
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.w.t.Helper()
	b.w.ok(chromedp.Do(b.ctx, steps...))
}

func (b tab) open(path string) {
	b.w.t.Helper()
	b.do(chromedp.Navigate(b.w.settings.PublicURL + path))
}

// signIn ends on the page that it began on.
func (b tab) signIn(login, path string) {
	b.w.t.Helper()
	b.open(path)
	b.click("#sign-in")
	b.click("button#" + login)
	b.wantTrue(`document.body.dataset.login && document.readyState === "complete"`)
}

func (b tab) click(selector string) {
	b.w.t.Helper()
	b.wantText(selector)
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

// press types into whatever has the focus.
func (b tab) press(keys string) {
	b.w.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

func (b tab) run(script string) {
	b.w.t.Helper()
	b.do(chromedp.Evaluate[chromedp.Void](script))
}

func evaluate[T any](b tab, script string) T {
	b.w.t.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
	b.w.ok(err)
	return result
}

// wantTrue waits until an expression holds. It may fail meanwhile, as it does while a page loads.
func (b tab) wantTrue(expression string) {
	b.w.t.Helper()
	b.w.eventually(func() string {
		holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+expression+")"))
		return unless(holds, "%s does not hold: %v", expression, err)
	})
}

// wantText waits until an element can be seen, and says all these things.
func (b tab) wantText(selector string, parts ...string) {
	b.w.t.Helper()
	b.w.eventually(func() string {
		text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](fmt.Sprintf(`(e => e?.checkVisibility() ? e.innerText : undefined)(document.querySelector(%q))`, selector)))
		return unless(err == nil && containsAll(text, parts), "%s says %q, want %q: %v", selector, text, parts, err)
	})
}

// photograph keeps a picture of the page, if pictures were asked for.
func (b tab) photograph(name string) {
	b.w.t.Helper()
	if *screenshots == "" {
		return
	}
	picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
	b.w.ok(err)
	b.w.ok(os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o600))
}
