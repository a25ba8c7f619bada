package worker

// Hooks are the site's own programs.
type Hooks struct{}
