/* Through Slurm's client, each rank prints what the next has put, and what its host's first has. */
#include <slurm/pmi2.h>
#include <stdio.h>
#include <stdlib.h>

#define MUST(call) if ((call) != PMI2_SUCCESS) return fprintf(stderr, "%s failed\n", #call), 1

int main(void)
{
	int spawned, size, rank, app, length, found;
	char job[256], key[64], value[1024], first[1024], mapping[1024];

	MUST(PMI2_Init(&spawned, &size, &rank, &app));
	MUST(PMI2_Job_GetId(job, sizeof job));
	MUST(PMI2_Info_GetJobAttr("PMI_process_mapping", mapping, sizeof mapping, &found));
	sprintf(key, "key%d", rank);
	sprintf(value, "a;b=%d", rank);
	if (!atoi(getenv("MPI_LOCALRANKID")))
		MUST(PMI2_Info_PutNodeAttr("first", key));
	MUST(PMI2_Info_GetNodeAttr("first", first, sizeof first, &found, 1));
	MUST(PMI2_KVS_Put(key, value));
	MUST(PMI2_KVS_Fence());
	sprintf(key, "key%d", (rank + 1) % size);
	MUST(PMI2_KVS_Get(job, PMI2_ID_NULL, key, value, sizeof value, &length));
	printf("%d/%d %s %s %s\n", rank, size, value, first, mapping);
	return PMI2_Finalize();
}
