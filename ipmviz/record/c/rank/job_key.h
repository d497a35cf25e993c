#pragma once

#include <stdint.h>

/* The same in all ranks of one MPI job, on every node, and different from that of any other job. */
uint64_t job_key(int ranks);
