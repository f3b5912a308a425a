// Package config holds the server's settings and the rules that each repository writes.
package config

// Method is how a pull request's commits join the branch.
type Method string

// GitHub's merge methods.
const (
	MethodMerge  Method = "merge"
	MethodSquash Method = "squash"
	MethodRebase Method = "rebase"
)

// Landing is how the branch is moved.
type Landing string

// The ways to land.
const (
	LandingAuto        Landing = "auto"
	LandingFastForward Landing = "fast-forward"
	LandingAPI         Landing = "api"
)
