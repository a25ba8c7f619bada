// Package openmpi makes the tasks of a step the ranks of one Open MPI world.
//
// Open MPI speaks only PMIx, whose server is its own launcher (mpirun). But a rank that the launcher started would not
// be in its own xce task. So each task starts as a helper: xce itself, running as the user and inside any container.
//
//  1. The helper of rank 0 runs the launcher. In place of ssh it gives the launcher a program that only reports
//     the command line of each other host's daemon. The helper passes those commands on through PMI.
//  2. The first helper on each other host runs that host's daemon.
//  3. In place of each rank, the daemons start a stub, which sends its environment to that rank's helper.
//  4. Each helper runs its task's command with that environment, and keeps the stub alive until the command ends.
//
// A helper also relays its command's PMIx connection, without parsing it, and so learns when the command calls
// MPI_Init. It then enters a PMI barrier, by which the supervisors detect a rank that never calls MPI_Init.
package openmpi
