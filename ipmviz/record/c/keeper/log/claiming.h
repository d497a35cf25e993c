/* Which file is this job's log, and which of the job's keepers writes it. */
#pragma once

#include <stdint.h>

#include "keeper/text.h"

/* The first two lines of a file. */
struct head {
    bool is_log, is_program, of_this_job, of_this_command, finished;
    int64_t until, holds;
};

struct head head_of(const char *path);

struct claim {
    struct text path;
    bool owned;
};

/* Finds the job's log, or else has `create` write it. Gives 0 or the number of an error. */
int claim_log(struct claim *claim, int (*create)(const char *path, const char *like));
