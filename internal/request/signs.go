package request

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// A sign is a label that asks for the queue or, with no name, GitHub's auto-merge.
type sign string

const autoMerge sign = ""

// signOf gives the sign that an event puts on or takes off, if any.
func signOf(pr *state.Pull, conditions queue.Gate, e state.Event) (s sign, on, isSign bool) {
	switch e.Kind {
	case state.EventLabeled, state.EventUnlabeled:
		return sign(e.Label), e.Kind == state.EventLabeled, conditions.Rules.Admission.Requests(e.Label)
	case state.EventAutoMergeOn, state.EventAutoMergeOff:
		return autoMerge, e.Kind == state.EventAutoMergeOn, conditions.TakesAutoMerge(&pr.Record)
	default:
		return "", false, false
	}
}

// Withdraws reports whether an event takes a sign off.
func Withdraws(pr *state.Pull, conditions queue.Gate, e state.Event) bool {
	_, on, isSign := signOf(pr, conditions, e)
	return isSign && !on
}

func signs(labels []string, withAutoMerge bool) (all []sign) {
	for _, label := range labels {
		all = append(all, sign(label))
	}
	if withAutoMerge {
		all = append(all, autoMerge)
	}
	return all
}

func (s sign) request(by queue.Login, head queue.SHA, base queue.Branch) queue.Request {
	r := queue.Request{By: by, Head: head, Base: base, AutoMerge: s == autoMerge}
	if s != autoMerge {
		r.Labels = []string{string(s)}
	}
	return r
}

func (s sign) isOn(pr *state.Pull) bool {
	return s == autoMerge && pr.AutoMergeBy != "" || pr.HasLabel(string(s))
}

func (s sign) backs(r *queue.Request) bool {
	return r != nil && slices.ContainsFunc(signs(r.Labels, r.AutoMerge), func(other sign) bool { return strings.EqualFold(string(s), string(other)) })
}

func (s sign) takeOff(pr *state.Pull) {
	if s != autoMerge {
		pr.SetLabel(string(s), false)
		return
	}
	pr.AutoMergeBy = ""
	pr.Owe(state.Write{Kind: state.WriteAutoMergeOff})
}

// comingOff reports whether we have yet to take off a sign that the record shows as off.
func (s sign) comingOff(pr *state.Pull) bool {
	if s != autoMerge {
		return pr.Outbox.OwesLabel(string(s))
	}
	return slices.ContainsFunc(pr.Outbox, func(w state.Write) bool { return w.Kind == state.WriteAutoMergeOff })
}

// lastChanges gives the last time that the log has the sign going on, and off, and which came later.
func (s sign) lastChanges(log []queue.Activity) (on, off queue.Activity, isOn bool) {
	kindOn, kindOff := queue.ActivityLabeled, queue.ActivityUnlabeled
	if s == autoMerge {
		kindOn, kindOff = queue.ActivityAutoMergeOn, queue.ActivityAutoMergeOff
	}
	for _, a := range log {
		switch {
		case !strings.EqualFold(a.Label, string(s)):
		case a.Kind == kindOn:
			on, isOn = a, true
		case a.Kind == kindOff:
			off, isOn = a, false
		}
	}
	return on, off, isOn
}

// syncSignsOff finds out who took off a sign that the request was made by.
func (p pull) syncSignsOff() error {
	r := p.Request
	if r == nil {
		return nil
	}
	for _, s := range signs(r.Labels, r.AutoMerge) {
		if s.isOn(p.Pull.Pull) {
			continue
		}
		log, err := p.facts.Log(p.Number)
		if err != nil {
			return err
		}
		switch on, off, isOn := s.lastChanges(log); {
		case isOn && s.comingOff(p.Pull.Pull): // by our own doing, decided before its delivery came
		case isOn && !p.facts.Resync: // GitHub's two answers disagree, so one of them lags
			continue
		case isOn || off.At.IsZero():
			withdraw(p.Pull.Pull, off.By, cmp.Or(on.At, r.At))
		case !off.By.Is(p.facts.Bot):
			withdraw(p.Pull.Pull, off.By, off.At)
		}
		r.Labels, r.AutoMerge = state.WithLabel(r.Labels, string(s), false), r.AutoMerge && s != autoMerge
	}
	return nil
}

// syncSignsOn deals with each sign that is on and that the request does not know of. Either no delivery
// has told of it, or it no longer asks for anything and comes off, so that it can be put on again.
func (p pull) syncSignsOn() error {
	// A sign that was left on for want of a verdict is worth another call only when there is news.
	leftOn := p.Request != nil || p.RequestLapse == queue.LapseBot || p.RequestLapse == queue.LapseDoubt
	if leftOn && !p.facts.HasRead(p.Number) && !p.facts.Resync {
		return nil
	}
	for _, s := range signs(p.Conditions.Rules.Admission.Labels, p.Conditions.TakesAutoMerge(&p.Record)) {
		if s.isOn(p.Pull.Pull) && !s.backs(p.Request) {
			if err := p.claim(s); err != nil {
				return err
			}
		}
	}
	return nil
}

// claim takes a sign as the request of whoever put it on, by GitHub's log.
func (p pull) claim(s sign) error {
	pr := p.Pull.Pull
	log, err := p.facts.Log(p.Number)
	if err != nil {
		return err
	}
	on, off, isOn := s.lastChanges(log)
	if !isOn {
		p.notCounted(queue.LapseDoubt)
		return nil
	}
	writer, err := p.isWriter(on.By)
	if err != nil {
		return err
	}
	withdrawn := pr.LastWritten[state.TopicWithdraw]
	putBack := off.At.Equal(on.At) && withdrawn.At.Equal(on.At) && withdrawn.Comment == 0
	switch witness := Saw(pr, log, on.At); {
	case !on.At.After(withdrawn.At) && !putBack:
		s.takeOff(pr)
	case witness == queue.WitnessNo:
		s.takeOff(pr)
		p.notCounted(cmp.Or(p.RequestLapse, queue.LapseDoubt))
	case state.IsBot(on.By) && (!writer || p.Dequeued): // taking it off would only start a fight with the bot
		p.notCounted(queue.LapseBot)
	case !writer:
		s.takeOff(pr)
		pr.CommentOnce("request-"+strconv.FormatInt(on.At.Unix(), 10), message.Reply(on.By, []string{message.RequestRefused(string(s))}))
	case witness == queue.WitnessYes:
		ask(p.Pull, s.request(on.By, p.Head, p.Base), state.Timestamp{At: on.At}, on.At)
	case p.facts.Resync && !p.Due().Checks: // the start of its checks may yet settle the doubt
		s.takeOff(pr)
		fallthrough
	default:
		p.notCounted(queue.LapseDoubt)
	}
	return nil
}

// notCounted notes why a sign is no request, unless there is one anyway.
func (p pull) notCounted(why queue.Lapse) {
	if p.Request == nil {
		p.RequestLapse = why
	}
}
