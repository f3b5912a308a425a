package scenario

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/view"
)

func TestFreezingThroughTheAPI(t *testing.T) {
	w := newWorld(t)
	const freeze, unfreeze = "POST " + widgetsAPI + "/freeze", "POST " + widgetsAPI + "/unfreeze"
	admin := w.visitor("admin")
	w.visitor("").want(http.StatusUnauthorized, freeze, `{"reason": "x"}`)
	w.visitor("writer").want(http.StatusForbidden, freeze, `{"reason": "x"}`, "a maintainer or admin")
	admin.want(http.StatusConflict, unfreeze, "", "no `/freeze` is in force")
	admin.want(http.StatusBadRequest, freeze, `{"reason": " "}`, "needs a reason")
	admin.want(http.StatusBadRequest, freeze, `{"reason": "x", "for": "2h"}`, "unknown field")
	admin.want(http.StatusBadRequest, freeze, `{"reason": "`+strings.Repeat("x", 501)+`"}`, "500 characters")
	admin.want(http.StatusNotFound, freeze+"?branch=release-typo", `{"reason": "x"}`, "no branch `release-typo`")
	admin.shows(widgetsAPI+"/queue?branch=release-typo", "no record of `release-typo`")
	w.cut("release-1")
	admin.want(http.StatusOK, freeze+"?branch=release-1", `{"reason": "x"}`, "`release-1` is frozen")
	for _, duration := range []string{"soon", "0s", "-1h", "2h and", "cancel", "400d"} {
		admin.want(http.StatusBadRequest, freeze, `{"reason": "x", "duration": "`+duration+`"}`, "between a second and a year")
	}

	for reason, want := range map[string]string{
		"cancel": "“cancel”", "2h of audit": "“2h of audit”", "for 3 days": "“for 3 days”", "audit\r\n/unfreeze": "audit /unfreeze",
	} {
		body, err := json.Marshal(map[string]string{"reason": reason})
		w.ok(err)
		if f := decoded[view.Queue](admin, freeze, string(body)).Freeze; f == nil || f.Reason != want || !f.Until.IsZero() {
			t.Errorf("the reason %q gave %+v", reason, f)
		}
	}
	q := decoded[view.Queue](admin, freeze, `{"reason": "30m audit", "duration": "2h"}`)
	if f := q.Freeze; f.By != "admin" || f.Reason != "30m audit" || f.Until.Sub(q.Now).Round(time.Hour) != 2*time.Hour {
		t.Errorf("the freeze is %+v", f)
	}

	p := w.open("a")
	w.approve(p)
	p.wantCheck("frozen by `admin`")
	w.wantOpen(p)
	if q := decoded[view.Queue](admin, unfreeze, ""); q.Freeze != nil {
		t.Errorf("still frozen: %+v", q.Freeze)
	}
	w.wantMerged(p)
	admin.shows(widgetsAPI+"/history", "Frozen by `admin`: `30m audit`.", "The freeze was ended by `admin`.")
}

func TestDequeuingAndRetryingThroughTheAPI(t *testing.T) {
	w := newWorld(t)
	w.ci.pause()
	p := w.open("bad")
	dequeue, retry := "POST "+p.apiPath()+"/dequeue", "POST "+p.apiPath()+"/retry"
	writer := w.visitor("writer")
	w.approve(p)
	p.wantCheck("Queued")
	w.visitor("outsider").want(http.StatusForbidden, dequeue, "", "write access")
	writer.want(http.StatusConflict, retry, "", "has not been ejected")
	if got := decoded[view.Pull](writer, dequeue, ""); got.Stage != state.StageWaiting {
		t.Errorf("after a dequeue it is %s", got.Stage)
	}
	p.wantLabels()
	writer.want(http.StatusConflict, dequeue, "", "neither queued nor approved")

	w.later()
	p.say("reviewer", "/queue")
	w.ci.resume()
	p.wantCheck("Ejected")
	w.ci.decide(func(*candidate) verdicts { return passIf(true) })
	if got := decoded[view.Pull](writer, retry, ""); got.Stage == state.StageEjected {
		t.Errorf("after a retry it is %s", got.Stage)
	}
	w.wantMerged(p)
	w.quiet()
	writer.want(http.StatusConflict, dequeue, "", "no longer open")
	writer.shows(p.apiPath(), "`writer` asked for `/dequeue`.", "`writer` asked for `/retry`.")
}

func TestACommandThatIsSwitchedOffIsOffInTheAPIToo(t *testing.T) {
	w := newWorld(t, withRules("commands: {disabled: [freeze]}\n"))
	w.visitor("admin").want(http.StatusForbidden, "POST "+widgetsAPI+"/freeze", `{"reason": "x"}`, "commands.disabled")
}
