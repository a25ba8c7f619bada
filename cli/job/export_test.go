package job

const BatchBytes = batchBytes
