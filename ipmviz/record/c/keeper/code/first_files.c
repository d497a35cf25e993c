/* Each sequence of a line table begins in file 1. GNU addr2line 2.40 takes file 0 there, which is the compiled file.
 * So it puts a header's function in the wrong file, if that function comes first. This finds those addresses.
 */
#include "keeper/code/first_files.h"

#include <stdlib.h>
#include <string.h>

#include "keeper/node.h"

enum { PATH = 1, STRING = 0x08, LINE_STRING = 0x1F, UNSIGNED = 0x0F, ONE_BYTE = 0x0B, TWO_BYTES = 0x05, DIGEST = 0x1E };
enum { EXTENDED, ADVANCE = 2, SET_FILE = 4, CONSTANT_ADVANCE = 8, FIXED_ADVANCE, END_SEQUENCE = 1, SET_ADDRESS };

struct first_file {
    struct first_file *next;
    uint64_t from, to;
    char name[];
};

struct cursor {
    const unsigned char *at, *end;
};

static uint64_t fixed(struct cursor *cursor, size_t bytes) {
    uint64_t value = 0;
    if (bytes > (size_t)(cursor->end - cursor->at)) bytes = cursor->end - cursor->at;
    memcpy(&value, cursor->at, smaller(bytes, sizeof value)); /* little-endian */
    cursor->at += bytes;
    return value;
}

static uint64_t varying(struct cursor *cursor) {
    uint64_t value = 0, byte = 0x80;
    for (int shift = 0; byte & 0x80; shift += 7) value |= ((byte = fixed(cursor, 1)) & 0x7F) << (shift & 63);
    return value;
}

/* Passes over a table of directories or files, and gives the first two names. */
static bool read_names(struct cursor *cursor, struct section strings, const char *names[2]) {
    uint64_t formats = fixed(cursor, 1), content[256], form[256];
    for (uint64_t i = 0; i < formats; i++) content[i] = varying(cursor), form[i] = varying(cursor);
    for (uint64_t entry = 0, entries = varying(cursor); formats && entry < entries; entry++) {
        if (cursor->at == cursor->end) return false;
        for (uint64_t i = 0, offset; i < formats; i++) {
            const char *name = NULL;
            switch (form[i]) {
            case STRING: fixed(cursor, strlen(name = (const char *)cursor->at) + 1); break;
            case LINE_STRING: name = (offset = fixed(cursor, 4)) < strings.size ? strings.data + offset : NULL; break;
            case UNSIGNED: varying(cursor); break;
            case ONE_BYTE: fixed(cursor, 1); break;
            case TWO_BYTES: fixed(cursor, 2); break;
            case DIGEST: fixed(cursor, 16); break;
            default: return false;
            }
            if (content[i] == PATH && entry < 2) names[entry] = name;
        }
    }
    return true;
}

static void note(struct module *module, uint64_t from, uint64_t to, const char *name) {
    if (!from || to <= from) return; /* the linker leaves discarded functions at address 0 */
    struct first_file *range = resize(NULL, sizeof *range + strlen(name) + 1);
    *range = (struct first_file){module->first_files, from, to};
    strcpy(range->name, name);
    module->first_files = range;
}

static void read_unit(struct module *module, struct cursor unit, struct section strings) {
    if (fixed(&unit, 2) != 5) return;
    fixed(&unit, 2); /* the sizes of addresses */
    uint64_t header = fixed(&unit, 4);
    struct cursor program = unit;
    fixed(&program, header);
    uint64_t step = fixed(&unit, 1);
    fixed(&unit, 3);
    uint64_t lines = fixed(&unit, 1), special = fixed(&unit, 1), operands[256];
    for (uint64_t i = 1; i < special; i++) operands[i] = fixed(&unit, 1);
    const char *folders[2], *files[2] = {0};
    if (!lines || !read_names(&unit, strings, folders) || !read_names(&unit, strings, files)) return;
    if (!files[0] || !files[1] || !strcmp(base_name(files[0]), base_name(files[1]))) return;

    /* A file that is named holds from the next row on, so the first file ends at that row's address. */
    enum { FIRST, NAMED, OTHER } file = FIRST;
    for (uint64_t address = 0, start = 0; program.at < program.end;) {
        uint64_t opcode = fixed(&program, 1), length, kind;
        bool is_row = opcode >= special || opcode == 1, ends = false;
        if (opcode >= special) {
            address += (opcode - special) / lines * step;
        } else if (opcode == EXTENDED) {
            length = varying(&program), kind = fixed(&program, 1);
            uint64_t value = fixed(&program, length ? length - 1 : 0);
            if (kind == SET_ADDRESS) address = value, start = start ? start : value;
            ends = kind == END_SEQUENCE;
        } else if (opcode == ADVANCE) {
            address += varying(&program) * step;
        } else if (opcode == CONSTANT_ADVANCE) {
            address += (255 - special) / lines * step;
        } else if (opcode == FIXED_ADVANCE) {
            address += fixed(&program, 2);
        } else {
            for (uint64_t i = 0; i < operands[opcode]; i++) varying(&program);
            if (opcode == SET_FILE && file == FIRST) file = NAMED;
        }
        if ((is_row && file == NAMED) || (ends && file != OTHER)) note(module, start, address, files[1]), file = OTHER;
        if (ends) address = start = 0, file = FIRST;
    }
}

static void read_units(struct module *module) {
    struct section lines = read_section(module->file, ".debug_line");
    struct section strings = read_section(module->file, ".debug_line_str");
    struct cursor all = {(unsigned char *)lines.data, (unsigned char *)lines.data + lines.size};
    for (uint64_t length; lines.data && (length = fixed(&all, 4)) && length <= (uint64_t)(all.end - all.at);) {
        read_unit(module, (struct cursor){all.at, all.at + length}, strings);
        all.at += length;
    }
    free(lines.data);
    free(strings.data);
    module->first_files_read = true;
}

const char *first_file_at(struct module *module, uint64_t address) {
    if (!module->first_files_read) read_units(module);
    for (struct first_file *range = module->first_files; range; range = range->next)
        if (range->from <= address && address < range->to) return range->name;
    return NULL;
}
