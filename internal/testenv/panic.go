package testenv

import "regexp"

// The lanes and the runtime write "panic:", net/http "panic serving", and River "panic recovery".
var panicLine = regexp.MustCompile(`\bpanic(:| serving| recovery)`)

// TellsOfPanic reports whether a line of the server's log tells of a panic, recovered or not.
// A server that recovers goes on as after any error, so only its log shows the bug.
func TellsOfPanic(line string) bool { return panicLine.MatchString(line) }
