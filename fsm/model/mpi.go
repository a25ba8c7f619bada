package model

import (
	"fmt"
	"strings"
)

// MPI says how the tasks of a step are started as the ranks of one world.
type MPI uint8

// The ways.
const (
	MPIAuto MPI = iota // as their program needs
	MPIPMI
	MPIPMIx
	MPINone
)

// MPIWords has users' word for each.
var MPIWords = [...]string{MPIPMI: "pmi", MPIPMIx: "pmix", MPINone: "none"}

// Word returns "" for the default, and for one that is unknown.
func (m MPI) Word() string { return wordAt(MPIWords[:], int(m)) }

// HostfileVariable names the file in which Open MPI 5 finds a job's hosts. It takes them in no other way.
const HostfileVariable = "PRTE_MCA_prte_default_hostfile"

// Open MPI writes its daemons' commands for the user's shell, which may be a csh, unless it is told to ask the remote host.
// Here /bin/sh runs them. The answer is not "sh", since for that one it has a command read ./.profile first.
const (
	ShellProbe  = "echo $SHELL"
	ShellAnswer = "/bin/bash"
	// ShellProbeRunner goes before the stand-in for ssh, since the probe looks for that program's base name in PATH.
	ShellProbeRunner = "/usr/bin/env"
)

// MPIVariables returns what tells MPI's launchers of a job's hosts, each with its
// number of ranks, and has them reach those through "xce job rsh". An empty value takes a variable away.
func MPIVariables(program string, hosts []string, ranks []int64) map[string]string {
	var colons, spaces []string
	local := ""
	if len(hosts) == 1 {
		hosts, local = []string{"localhost"}, fmt.Sprint(ranks[0])
	}
	for i, host := range hosts {
		colons, spaces = append(colons, fmt.Sprint(host, ":", ranks[i])), append(spaces, fmt.Sprint(host, " ", ranks[i]))
	}
	variables := map[string]string{
		// Without a file, MPICH takes hosts only in the form that some other scheduler gives them.
		"HYDRA_RMK": "lsf", "LSB_MCPU_HOSTS": strings.Join(spaces, " "),
		"HYDRA_LAUNCHER": "rsh", "HYDRA_LAUNCHER_EXEC": program, "HYDRA_LAUNCHER_EXTRA_ARGS": "job rsh",
		// Ranks get the environment through that. MPICH's own copy would name the first host, and its GPUs.
		"HYDRA_ENV": "none",

		"OMPI_MCA_orte_default_dash_host": strings.Join(colons, ","),
		"PRTE_MCA_prte_set_default_slots": local, HostfileVariable: "",
	}
	for _, names := range [...][2]string{{"OMPI_MCA_orte_", "OMPI_MCA_plm_rsh_"}, {"PRTE_MCA_prte_", "PRTE_MCA_plm_ssh_"}} { // Open MPI 4, and 5
		variables[names[0]+"keep_fqdn_hostnames"] = "1"
		variables[names[0]+"leave_session_attached"] = "1" // what leaves its task behind is killed
		variables[names[1]+"agent"] = ShellProbeRunner + " " + program + " job rsh --open-mpi"
		variables[names[1]+"assume_same_shell"] = "0"
		variables[names[1]+"no_tree_spawn"] = "1"
		variables[names[1]+"num_concurrent"] = fmt.Sprint(max(len(hosts), 128)) // since none leaves
	}
	return variables
}
