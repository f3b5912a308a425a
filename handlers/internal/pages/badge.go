package pages

import (
	"fmt"

	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/view"
)

const green, amber, red, blue, grey = "#1a7f4b", "#9a6200", "#c9302c", "#1668c9", "#5c6370"

var badgeColours = map[message.Health]string{
	message.HealthIdle: green, message.HealthMoving: green, message.HealthPaused: grey, message.HealthFrozen: blue,
	message.HealthDelayed: amber, message.HealthStalled: amber, message.HealthTroubled: amber,
	message.HealthBlocked: red, message.HealthBroken: red,
}

// Badge draws a queue's health for a README. It holds nothing that a user wrote.
func Badge(s view.Summary) []byte {
	text, colour := string(s.Health), badgeColours[s.Health]
	switch {
	case s.Health == message.HealthMoving:
		text = fmt.Sprintf("%d queued", s.Depth)
	case s.Health == message.HealthIdle && s.Approved > 0:
		text, colour = s.Caveat(), grey
	}
	// textLength makes whatever font the reader has fit these widths.
	const label, letter, padding = 86, 6.3, 12
	length := int(letter * float64(len(text)))
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="20" role="img" aria-label="submit queue: %[2]s">
<title>submit queue: %[2]s</title>
<rect width="%[1]d" height="20" rx="4" fill="%[3]s"/><path d="M4 0H%[4]dV20H4a4 4 0 0 1-4-4V4a4 4 0 0 1 4-4" fill="#3a404c"/>
<g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11"><text x="6" y="14" textLength="74">submit queue</text><text x="%[5]d" y="14" textLength="%[6]d">%[2]s</text></g>
</svg>
`, label+length+padding, text, colour, label, label+padding/2, length)
}
