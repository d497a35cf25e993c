/* What names a job, and the name that its log is to have. */
#pragma once

#include "keeper/text.h"

const char *job_id(void); /* the scheduler's, or NULL */
const char *user_name(void);
const char *job_key(void);
const char *command_token(void); /* of the `ipmviz record` that started it, or empty */

/* Absolute, with the fields such as %j filled in. */
struct text wanted_path(void);
