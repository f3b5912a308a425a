package github

import (
	"context"
	"reflect"
	"sync"
)

type onceKey struct{}

// A question is a read, with the type that its answer is decoded into.
type question struct {
	path string
	kind reflect.Type
}

// ReadOnce returns a context under which each read is made once, and its answer or error is given
// to all who ask again. So reads can be started together and their answers used in order. An answer
// may be as old as the context, which must therefore be dropped at the first news of a change.
func ReadOnce(ctx context.Context) context.Context {
	if ctx.Value(onceKey{}) != nil {
		return ctx
	}
	return context.WithValue(ctx, onceKey{}, new(sync.Map))
}

// once makes a read, unless the context has its answer. Callers share that, and must not change it.
func once[T any](ctx context.Context, path string, read func() (T, error)) (T, error) {
	answers, ok := ctx.Value(onceKey{}).(*sync.Map)
	if !ok {
		return read()
	}
	answer, _ := answers.LoadOrStore(question{path, reflect.TypeFor[T]()}, sync.OnceValues(read))
	return answer.(func() (T, error))()
}
