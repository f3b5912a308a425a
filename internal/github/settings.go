package github

import "context"

// MergeSettings are those of a repository's settings for pull requests that forbid nothing.
type MergeSettings struct {
	// AutoMerge is nil when GitHub hides the settings, as it does from those who may not write.
	AutoMerge *bool `json:"allow_auto_merge,omitempty"`
	// The default messages, in GitHub's words: PR_TITLE, PR_BODY, BLANK and so on.
	SquashMessage string `json:"squash_merge_commit_message,omitempty"`
	MergeTitle    string `json:"merge_commit_title,omitempty"`
	MergeMessage  string `json:"merge_commit_message,omitempty"`
}

// MergeSettings reads them.
func (r *Repo) MergeSettings(ctx context.Context) (MergeSettings, error) {
	return get[MergeSettings](ctx, r.client, r.path(""))
}

// Label reads one of the repository's labels. It returns [ErrNotFound] if there is none.
func (r *Repo) Label(ctx context.Context, name string) (Label, error) {
	return get[Label](ctx, r.client, r.path("/labels/%s", segment(name)))
}
