package state

// HookFailed begins the reason for draining a worker whose prolog or epilog has
// failed. Its own words follow.
const HookFailed = "hook failed: "
