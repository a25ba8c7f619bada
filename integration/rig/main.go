package rig

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"syscall"
)

// Main is the TestMain of a package that uses a FileServer.
func Main(m interface{ Run() int }) {
	if isFileServer() {
		if err := serveFiles(os.Args[2], os.Args[3], os.Args[4]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	defer RemoveBinary()
	m.Run()
}

func isFileServer() bool { return len(os.Args) == 5 && os.Args[1] == fileServerArg }

// MainInOwnNetwork is Main in a network namespace of its own, for programs that listen on every
// address, as MPI does. That has an interface besides loopback, as a real host does. It takes root.
func MainInOwnNetwork(m interface{ Run() int }) {
	const marker = "XCE_TEST_ISOLATED"
	if os.Getenv(marker) != "" || isFileServer() {
		Main(m)
		return
	}
	const setUp = `ip link set lo up && ip link add v0 type veth peer name v1 && ip address add 10.9.0.1/24 dev v0 &&
		ip link set v0 up && ip link set v1 up`
	unshare, err := exec.LookPath("unshare")
	if err == nil {
		err = syscall.Exec(unshare, slices.Concat([]string{unshare, "--net"}, Shell(setUp), os.Args), append(os.Environ(), marker+"=1"))
	}
	log.Fatal(err)
}
