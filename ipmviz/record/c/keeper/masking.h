#pragma once

enum { COMMAND_BYTES = 4096 };

void read_masked_command(int pid, char command[COMMAND_BYTES]);
