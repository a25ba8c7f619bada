// Xce is a batch scheduler for compute clusters. This one binary is the
// command line, the agent and the supervisor.
package main

import (
	"os"

	"xce/cli"
)

func main() {
	os.Exit(cli.Run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
