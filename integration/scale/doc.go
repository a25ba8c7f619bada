// Package scale benchmarks real controllers under the load of a large cluster.
// Its workers speak the real protocol over TLS, and only pretend to execute.
package scale
