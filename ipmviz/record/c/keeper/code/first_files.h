/* The file of the lines that a DWARF 5 line table gives before it names a file. */
#pragma once

#include <stdint.h>

#include "keeper/code/modules.h"

/* NULL unless the address has such a line, and its file is not the compiled one itself. */
const char *first_file_at(struct module *module, uint64_t address);
