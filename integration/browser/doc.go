// Package browser tests an agent's --http port: with plain HTTP and, under the
// build tag full, in Chromium.
package browser
