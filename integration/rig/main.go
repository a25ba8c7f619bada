package rig

import (
	"fmt"
	"os"
)

// Main is the TestMain of a package that uses a FileServer.
func Main(m interface{ Run() int }) {
	if len(os.Args) == 5 && os.Args[1] == fileServerArg {
		if err := serveFiles(os.Args[2], os.Args[3], os.Args[4]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	defer RemoveBinary()
	m.Run()
}
