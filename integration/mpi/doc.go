// Package mpi tests real MPI programs, of MPICH and of Open MPI 4 and 5, on real agents.
package mpi
