/* Each rank notes its process and its host. Once all have met, rank 0 prints how
 * many there are. With an argument, they then wait to be killed. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int rank, one = 1, met = 0;
	char name[32];

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	snprintf(name, sizeof name, "rank.%d", rank);
	FILE *note = fopen(name, "w");
	fprintf(note, "%d %s\n", getpid(), getenv("XCE_HOST"));
	fclose(note);

	MPI_Allreduce(&one, &met, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	if (rank == 0)
		printf("%d ranks met\n", met);
	fflush(stdout);
	while (argc > 1)
		pause();
	return MPI_Finalize();
}
