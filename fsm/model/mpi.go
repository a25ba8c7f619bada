package model

import (
	"fmt"
	"strings"
)

// MPI is the interface by which a step's tasks join one MPI_COMM_WORLD, like srun's --mpi.
type MPI uint8

// The values of MPI.
const (
	MPIAuto MPI = iota // chosen to suit the program
	MPIPMI
	MPIPMIx
	MPINone
)

// MPIWords has the name by which users choose each value.
var MPIWords = [...]string{MPIPMI: "pmi", MPIPMIx: "pmix", MPINone: "none"}

// Word returns the value's name, or "" for the default or an unknown value.
func (m MPI) Word() string { return wordAt(MPIWords[:], int(m)) }

// HostfileVariable names the file in which Open MPI 5 finds a job's hosts. It takes them in no other way.
const HostfileVariable = "PRTE_MCA_prte_default_hostfile"

// Open MPI writes its daemons' commands in the syntax of the user's shell, which may be csh, but xce runs them with /bin/sh.
// So Open MPI is made to send ShellProbe, and gets ShellAnswer. The answer "sh" would make its commands read ./.profile.
const (
	ShellProbe  = "echo $SHELL"
	ShellAnswer = "/bin/bash"
	// ShellProbeRunner prefixes xce's replacement for ssh, since Open MPI's probe looks up that command's base name in PATH.
	ShellProbeRunner = "/usr/bin/env"
)

// MPIVariables returns the variables that tell mpirun and mpiexec a job's hosts and the ranks on each, and that make them
// reach those hosts through "xce job rsh". Program is the path of xce. An empty value unsets a variable.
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
		// Without a host file, MPICH reads hosts only from the variables of schedulers that it knows, so imitate LSF.
		"HYDRA_RMK": "lsf", "LSB_MCPU_HOSTS": strings.Join(spaces, " "),
		"HYDRA_LAUNCHER": "rsh", "HYDRA_LAUNCHER_EXEC": program, "HYDRA_LAUNCHER_EXTRA_ARGS": "job rsh",
		// Ranks get their environment from "xce job rsh". The copy that MPICH forwards would name the first host and its GPUs.
		"HYDRA_ENV": "none",

		"OMPI_MCA_orte_default_dash_host": strings.Join(colons, ","),
		"PRTE_MCA_prte_set_default_slots": local, HostfileVariable: "",
	}
	for _, names := range [...][2]string{{"OMPI_MCA_orte_", "OMPI_MCA_plm_rsh_"}, {"PRTE_MCA_prte_", "PRTE_MCA_plm_ssh_"}} { // Open MPI 4, and 5
		variables[names[0]+"keep_fqdn_hostnames"] = "1"
		variables[names[0]+"leave_session_attached"] = "1" // a daemon that detached would be killed when its task ended
		variables[names[1]+"agent"] = ShellProbeRunner + " " + program + " job rsh --open-mpi"
		variables[names[1]+"assume_same_shell"] = "0"
		variables[names[1]+"no_tree_spawn"] = "1"
		variables[names[1]+"num_concurrent"] = fmt.Sprint(max(len(hosts), 128)) // all hosts at once, since attached sessions stay open
	}
	return variables
}
