package queue

import (
	"testing"
	"time"
)

func second(n int) time.Time { return time.Date(2026, 1, 1, 0, 0, n, 0, time.UTC) }

func TestWhichHeadSomeoneSaw(t *testing.T) {
	seen := func(head SHA, at int) Sighting { return Sighting{Head: head, Base: "main", At: second(at)} }
	opened := func(head SHA, at int) Sighting {
		return Sighting{Head: head, Base: "main", At: second(at), Opened: true}
	}
	pushed := func(head SHA, at int) Sighting {
		return Sighting{Head: head, Base: "main", At: second(at), Pushed: true}
	}
	logged := func(kind ActivityKind, at int) []Activity { return []Activity{{Kind: kind, At: second(at)}} }

	// In each case the head is now B, and someone spoke at second 10.
	for name, c := range map[string]struct {
		sightings Sightings
		log       []Activity
		checked   int
		fork      bool
		want      Witness
	}{
		"opened with it in the same second":     {sightings: Sightings{opened("B", 10)}, want: WitnessYes},
		"pushed before":                         {sightings: Sightings{opened("A", 1), pushed("B", 9)}, want: WitnessYes},
		"force-pushed before":                   {sightings: Sightings{pushed("B", 9)}, log: logged(ActivityForcePushed, 9), want: WitnessYes},
		"pushed in the same second":             {sightings: Sightings{opened("A", 1), pushed("B", 10)}, want: WitnessDoubt},
		"pushed after":                          {sightings: Sightings{opened("A", 1), pushed("B", 11)}, want: WitnessNo},
		"first seen after":                      {sightings: Sightings{seen("B", 11)}, want: WitnessDoubt},
		"away and back after":                   {sightings: Sightings{opened("B", 1)}, log: logged(ActivityForcePushed, 12), want: WitnessNo},
		"away before, and back who knows when":  {sightings: Sightings{opened("B", 1)}, log: logged(ActivityForcePushed, 5), want: WitnessDoubt},
		"another head was seen after":           {sightings: Sightings{seen("B", 1), seen("A", 11)}, want: WitnessNo},
		"retargeted before":                     {sightings: Sightings{opened("B", 1)}, log: logged(ActivityRetargeted, 9), want: WitnessYes},
		"retargeted in the same second":         {sightings: Sightings{opened("B", 1)}, log: logged(ActivityRetargeted, 10), want: WitnessDoubt},
		"retargeted after":                      {sightings: Sightings{opened("B", 1)}, log: logged(ActivityRetargeted, 11), want: WitnessNo},
		"checked before":                        {checked: 9, want: WitnessYes},
		"checked in the same second":            {checked: 10, want: WitnessDoubt},
		"checked before, from a fork":           {checked: 9, fork: true, want: WitnessDoubt},
		"checked while another was the head":    {checked: 3, sightings: Sightings{seen("A", 5)}, want: WitnessDoubt},
		"checked before, but pushed here after": {checked: 3, sightings: Sightings{pushed("B", 12)}, want: WitnessNo},
	} {
		r := &Record{PullRequest: PullRequest{Head: "B", Base: "main", Fork: c.fork}}
		if c.checked != 0 {
			r.Checks = []Check{{Name: "ci", Started: second(c.checked)}}
		}
		if got := c.sightings.Saw(r, c.log, second(10)); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestSightingsKeepWhatTellsAndStayBounded(t *testing.T) {
	var ss Sightings
	for _, at := range []int{5, 9, 1, 7, 7} {
		ss = ss.With(Sighting{Head: "A", At: second(at)})
	}
	if len(ss) != 2 || !ss[0].At.Equal(second(1)) || !ss[1].At.Equal(second(9)) {
		t.Errorf("want the first and the last, got %v", ss)
	}
	for at := range 100 {
		ss = ss.With(Sighting{Head: SHA(rune('a' + at%2)), At: second(10 + at), Pushed: true})
	}
	if len(ss) != maxSightings || !ss[len(ss)-1].At.Equal(second(109)) {
		t.Errorf("want the newest %d, got %v", maxSightings, ss)
	}
}
