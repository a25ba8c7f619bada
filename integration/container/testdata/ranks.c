/* Rank 0 prints how many ranks it has met. The message is large, since MPI then reads other ranks' memory if it can. */
#include <mpi.h>
#include <stdio.h>

enum { length = 1 << 20 };
static int ones[length], sums[length];

int main(int argc, char **argv)
{
	int rank;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	ones[length - 1] = 1;
	MPI_Allreduce(ones, sums, length, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	if (rank == 0)
		printf("met %d\n", sums[length - 1]);
	return MPI_Finalize();
}
