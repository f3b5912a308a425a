package queue

// Memory is what the planner carries from one decision to the next. It is opaque, and stored as JSON.
type Memory struct{}
