// Package model holds the nouns: jobs, runs, tasks, workers and policy.
//
// These types are stored in the log and in snapshots under their field names,
// so a rename is a change of format. A value that the state has published is
// never changed in place: a transition copies it and replaces it.
package model
