package scenario

import (
	"context"
	"os"
	"os/exec"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/submit-queue/submit-queue/internal/testenv"
)

// startChromium returns the context of a tab in a new headless browser.
func startChromium(t *testing.T, path string) context.Context {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.WSURLReadTimeout(*patience),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("force-prefers-reduced-motion", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // Chromium will not start as root otherwise
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5**patience)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return ctx
}

func TestABrowserSignsInWatchesAMergeAndFreezes(t *testing.T) {
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		testenv.Missing(t, "chromium is not on PATH")
	}
	var door frontDoor
	w := newWorld(t, door.option())
	door.leadTo(w)
	w.makePrivate()
	w.ci.pause()
	p := w.open("a")
	tab := startChromium(t, chromium)
	type step = chromedp.Action[chromedp.Void]
	do := func(steps ...step) {
		t.Helper()
		w.ok(chromedp.Do(tab, steps...))
	}
	see := func(selector chromedp.CSS) step { return chromedp.WaitVisible(selector) }
	click := func(selector chromedp.CSS) step { return chromedp.Click(selector) }
	write := func(text string) step { return chromedp.SendKeys(chromedp.CSS("[name=reason]"), text) }

	do(chromedp.Navigate(w.settings.PublicURL+widgetsPage), see("#problem"), click("#sign-in"), click("button#admin"), see("#not-ready #pr-1"))
	_, err = chromedp.Run(tab, chromedp.Evaluate[bool](`window.loadedOnce = true`))
	w.ok(err)

	// A refusal is shown in the form, and what is being typed survives the updates.
	do(click("#freeze summary"), write(" "), click("#freeze button"), see("#freeze output:not(:empty)"), write("release "))
	w.approve(p)
	do(see("#entries #pr-1"), see("#in-flight .candidate.running"))
	w.ci.resume()
	do(see(`#merged a[href$="/pulls/1"]`), see("#entries .empty"))
	w.wantMerged(p)

	do(chromedp.KeyEvent("day\r"), see("#unfreeze"))
	banner, err := chromedp.Run(tab, chromedp.Text(chromedp.CSS(".banner.frozen")))
	w.ok(err)
	loadedOnce, err := chromedp.Run(tab, chromedp.Evaluate[bool](`window.loadedOnce === true`))
	w.ok(err)
	if !containsAll(banner, []string{"admin", "release day"}) || !loadedOnce {
		t.Errorf("the banner says %q; never reloaded: %v", banner, loadedOnce)
	}
	if f := w.visitor("admin").queue("").Freeze; f == nil || f.By != "admin" {
		t.Errorf("the freeze is %+v", f)
	}
}
