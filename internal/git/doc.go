// Package git reads history, builds commits and moves branches through git's plumbing.
//
// Each repository has a [Mirror]: a bare clone with commits and trees, and only those blobs that
// something has needed. A mirror is a cache. Every method fetches the commits that it is given if
// they are absent, and one that meets a damaged mirror discards it and starts again. Only commits
// that were built here and never pushed can be lost, and using one then gives a [*MissingError].
//
// Errors with a name in this package are answers. Any other is a fault, and worth a retry.
package git
