#include "rank/tables/sites.h"

#include <string.h>

enum { SHALLOW_FROM = MOST_SITES - 2 * NAMES - 1024, BARE_FROM = MOST_SITES - 2 * NAMES, MOST_TEXTS = 4096 };

/* Its place in the state's text, or -1. */
static int text_place(const char *text) {
    static uint32_t index[2 * MOST_TEXTS], count;
    FOR_SLOTS(slot, index, mix_text(HASH_START, text)) {
        if (*slot && strcmp(state->text + *slot - 1, text)) continue;
        if (*slot) return *slot - 1;
        size_t size = strlen(text) + 1;
        if (count == MOST_TEXTS || state->text_bytes + size > TEXT_BYTES) break;
        memcpy(state->text + state->text_bytes, text, size);
        *slot = state->text_bytes + 1;
        state->text_bytes += size;
        count++;
        return *slot - 1;
    }
    return -1;
}

static int frame_number(const char *file, const char *function, int line, uint64_t address) {
    static uint32_t index[2 * MOST_FRAMES];
    int file_place = text_place(file), function_place = text_place(function);
    if (file_place < 0 || function_place < 0) return NO_FRAME;
    struct frame frame = {file_place, function_place, line, address};
    FOR_SLOTS(slot, index, mix(mix(frame.file, line), address)) {
        if (*slot) {
            const struct frame *known = &state->frame[*slot - 1];
            if (known->file == frame.file && known->function == frame.function && known->line == line &&
                known->address == address)
                return *slot - 1;
            continue;
        }
        if (state->frame_count == MOST_FRAMES) break;
        state->frame[state->frame_count] = frame;
        PUBLISH(state->frame_count, *slot = state->frame_count + 1);
        return *slot - 1;
    }
    return NO_FRAME;
}

int native_frame(const char *file, uint64_t address) { return frame_number(file, "", 0, address); }
int python_frame(const char *file, const char *function, int line) { return frame_number(file, function, line, 0); }

int site_number(struct site site) {
    static uint32_t index[2 * MOST_SITES];
    uint64_t hash = mix(site.name, site.helper);
    for (int i = 0; i < site.depth; i++) hash = mix(hash, site.frame[i]);
    memset(site.frame + site.depth, 0, (DEEPEST_STACK - site.depth) * sizeof *site.frame);
    FOR_SLOTS(slot, index, hash) {
        if (*slot && memcmp(&state->site[*slot - 1], &site, sizeof site)) continue;
        if (*slot) return *slot - 1;
        int deepest = state->site_count < SHALLOW_FROM ? DEEPEST_STACK : state->site_count < BARE_FROM ? 1 : 0;
        if (site.depth > deepest) break;
        state->site[state->site_count] = site;
        PUBLISH(state->site_count, *slot = state->site_count + 1);
        return *slot - 1;
    }
    site.depth = site.depth > 1;
    return site_number(site);
}

int site_without_stack(int site) {
    return site_number((struct site){.name = state->site[site].name, .helper = state->site[site].helper});
}
