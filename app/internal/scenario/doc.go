// Package scenario holds the stories that test the whole server: real HTTP, git and a real
// database, against the sandbox. Each asserts what a person on GitHub would see.
package scenario
