"""What the scheduler's accounting says of each allocation. A requeued job has a row for each time that it ran."""

import pyarrow as pa

NO_NUMBER = -1
JOBS = pa.schema(
    {
        "job": pa.string(),  # as Slurm shows it: 17, 17_3 for a task of an array, 17+1 for a heterogeneous job's part
        "number": pa.int64(),  # what the job itself sees as its id, or NO_NUMBER
        "user": pa.string(),
        "account": pa.string(),
        "partition": pa.string(),
        "state": pa.string(),
        "started": pa.float64(),  # Unix time, or NaN
        "local": pa.bool_(),  # whether the file gave no time zone, so that this machine's was taken
        "wall": pa.float64(),
        "cores": pa.float64(),
        "core_hours": pa.float64(),
        "cpu_hours": pa.float64(),  # for which its processes ran, or NaN
        "steps": pa.int32(),  # those that srun started
    }
)
NAMES = ("user", "account", "partition", "state")
FAILED = ("FAILED", "TIMEOUT", "NODE_FAIL", "OUT_OF_MEMORY", "BOOT_FAIL", "DEADLINE")
UNDER_WAY = ("RUNNING", "SUSPENDED", "COMPLETING")
