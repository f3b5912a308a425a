package sandbox

import "slices"

// each maps a list. The result is never nil, so it is never null in JSON.
func each[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

// filter returns a new list, never nil, of the items to keep.
func filter[T any](items []T, keep func(T) bool) []T {
	out := []T{}
	for _, item := range items {
		if keep(item) {
			out = append(out, item)
		}
	}
	return out
}

func find[T any](items []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return items[i]
	}
	return nil
}

func without[T comparable](items []T, unwanted T) []T {
	return filter(items, func(item T) bool { return item != unwanted })
}

func reversed[T any](items []T) []T {
	out := orEmpty(slices.Clone(items))
	slices.Reverse(out)
	return out
}

func orEmpty[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

// assign stores a field of a request, if the request has it.
func assign[T any](to, from *T) {
	if from != nil {
		*to = *from
	}
}
