/* Which site a call comes from. */
#pragma once

#include "rank/tables/own.h"

void stacks_prepare(void);

/* The lock is held before and after, but not while a new stack is unwound. */
int site_of(enum name name, struct origin origin);
void forget_stacks(void); /* under the lock, when a library may have been replaced */

/* For a rank that is ending, perhaps in the middle of the recorder. It takes the lock, or else gives -1. */
int last_site(enum name name, struct origin origin);

bool is_mpi_library(const char *path);
