// Package openmpi makes the tasks of a step the ranks of one Open MPI world.
//
// Open MPI speaks only PMIx, whose server is the launcher that came with it. But a rank that the
// launcher starts would not be in its own task. So each task begins as a helper, which is this
// program, with the user's rights and inside any container:
//
//  1. The helper of rank 0 runs the launcher. In place of ssh it gives it a program that only notes
//     the command of each other host's daemon, and it passes those on by PMI.
//  2. The first helper on each other host runs that host's daemon.
//  3. In place of each rank, the daemons start a stub, which hands its variables to that rank's helper.
//  4. Each helper runs its task's command with them, and the stub lasts as long as that does.
//
// A helper also passes its command's PMIx connection on, unread, and so learns when that calls
// MPI_Init. It then enters a PMI barrier, by which the supervisors find a rank that never does.
package openmpi
