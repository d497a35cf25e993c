/* A stack is unwound once. Afterwards it is recognised by the words in which its return addresses lay.
 *
 * That is exact: a return address names its function, and with it the size of the frame and the place of the next
 * return address. Nothing here allocates memory, since file I/O also comes from signal handlers.
 */
#include "rank/tables/stacks.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <unwind.h>

#include "rank/tables/python.h"
#include "rank/tables/sites.h"

enum { MOST_WORDS = DEEPEST_STACK + 8, MOST_KNOWN = 4096 };
enum { START_BYTES = 48 }; /* of _start, up to its call */

struct known {
    struct known *next;
    struct origin origin;
    uint16_t name, site, words;
    bool python;
    struct { const word *place; word value; } word[MOST_WORDS];
};

static struct known known[MOST_KNOWN], *by_origin[2 * MOST_KNOWN];
static int known_count;

static __typeof__(_Unwind_Backtrace) *backtrace;
static __typeof__(_Unwind_GetIPInfo) *address_of;
static __typeof__(_Unwind_GetCFA) *stack_of;

struct place {
    word address;
    const char *file;
    word base;
};

struct walk {
    struct known stack;
    bool checkable; /* whether each return address must be found on the stack */
    const word *below;
    int depth;
    struct place place[MOST_WORDS + 1];
};

static _Unwind_Reason_Code ignore(struct _Unwind_Context *context, void *data) {
    (void)context, (void)data;
    return _URC_END_OF_STACK;
}

/* Without libgcc_s, a stack has only its innermost frame. */
void stacks_prepare(void) {
    void *library = dlopen("libgcc_s.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library) return;
    address_of = dlsym(library, "_Unwind_GetIPInfo");
    stack_of = dlsym(library, "_Unwind_GetCFA");
    backtrace = dlsym(library, "_Unwind_Backtrace");
    backtrace(ignore, NULL); /* its first use sets things up, which a signal handler must not do */
}

__attribute__((no_sanitize_address)) static const word *find_word(word value, const word *from, const word *down_to) {
#ifdef __powerpc64__
    from += 3; /* the return address is saved in the caller's frame */
#endif
    while (--from >= down_to)
        if (*from == value) return from;
    return NULL;
}

static _Unwind_Reason_Code step(struct _Unwind_Context *context, void *data) {
    struct walk *walk = data;
    int interrupted;
    word address = address_of(context, &interrupted);
    const word *stack = (const word *)stack_of(context);
    if (!address) return _URC_END_OF_STACK;
    if (!walk->below) { /* still in the recorder, or in the handler of a signal */
        if (walk->checkable ? address != (word)walk->stack.origin.caller || (void *)stack <= walk->stack.origin.stack
                            : !interrupted)
            return _URC_NO_REASON;
        walk->depth = 0;
    } else if (walk->checkable) {
        const word *place = interrupted ? NULL : find_word(address, stack, walk->below);
        if (!place) return _URC_END_OF_STACK;
        walk->stack.word[walk->stack.words].place = place;
        walk->stack.word[walk->stack.words++].value = address;
    }
    walk->below = stack;
    walk->place[walk->depth++].address = address - !interrupted; /* inside the call, and so on its line */
    return walk->depth > MOST_WORDS ? _URC_END_OF_STACK : _URC_NO_REASON;
}

static int locate(struct dl_phdr_info *library, size_t size, void *data) {
    (void)size;
    struct walk *walk = data;
    for (const ElfW(Phdr) *part = library->dlpi_phdr; part < library->dlpi_phdr + library->dlpi_phnum; part++)
        for (struct place *place = walk->place; part->p_type == PT_LOAD && place < walk->place + walk->depth; place++)
            if (place->address - library->dlpi_addr - part->p_vaddr < part->p_memsz)
                place->file = library->dlpi_name, place->base = library->dlpi_addr;
    return 0;
}

static bool is_one_of(const char *path, const char *const *starts) {
    while (*starts && !starts_with(base_name(path), *starts)) starts++;
    return *starts;
}

bool is_mpi_library(const char *path) {
    static const char *const names[] = {"libmpi.", "libmpi_mpifh", "libmpi_usempi", "libmpi_cxx", "libmpi_abi",
                                        "libmpi_gnu", "libmpi_cray", "libmpi_intel", "libmpich", "libmpifort",
                                        "libmpicxx", "libfmpich", "libopen-pal", "libucs.", NULL};
    return is_one_of(path, names);
}

/* Frames in these say nothing about the program. */
static bool is_runtime(const char *path) {
    static const char *const names[] = {"libc.", "libc-", "libpthread", "ld-", "libgomp", "libgfortran", "libstdc++",
                                        "libasan", "libipmviz-", NULL};
    return is_one_of(path, names) || is_mpi_library(path);
}

/* Without a caller, the stack is that of the code which a signal has interrupted. */
static void unwind(struct walk *walk, enum name name, struct origin origin) {
    *walk = (struct walk){.stack = {.origin = origin, .name = name}, .checkable = origin.caller != NULL};
    if (origin.caller) walk->place[walk->depth++].address = (word)origin.caller - 1;
    if (backtrace) backtrace(step, walk);
    dl_iterate_phdr(locate, walk);
}

static int site_of_walk(struct walk *walk) {
    struct site site = {.name = walk->stack.name, .helper = !is_main(this_thread())};
    for (const struct place *place = walk->place; place < walk->place + walk->depth; place++) {
        if (!place->file || is_runtime(place->file) || place->address - getauxval(AT_ENTRY) < START_BYTES) continue;
        if (!site.depth) walk->stack.python = strstr(place->file, "mpi4py/") && site.name < NAME_open;
        int frame = native_frame(place->file, place->address - place->base);
        if (frame == NO_FRAME || site.depth == DEEPEST_STACK) break;
        site.frame[site.depth++] = frame;
    }
    return site_number(site);
}

void forget_stacks(void) {
    if (known_count) memset(by_origin, 0, sizeof by_origin);
    known_count = 0;
}

__attribute__((noinline)) static struct known *learn(enum name name, struct origin origin, struct known **chain) {
    struct walk walk;
    unlock();
    unwind(&walk, name, origin);
    lock();
    walk.stack.site = site_of_walk(&walk);
    if (known_count == MOST_KNOWN) forget_stacks();
    walk.stack.next = *chain;
    known[known_count] = walk.stack;
    return *chain = &known[known_count++];
}

__attribute__((no_sanitize_address)) static inline bool is_current(const struct known *stack) {
    for (int i = 0; i < stack->words; i++)
        if (*stack->word[i].place != stack->word[i].value) return false;
    return true;
}

int site_of(enum name name, struct origin origin) {
    struct known **chain = &by_origin[mix((word)origin.caller, (word)origin.stack << 16) % COUNT_OF(by_origin)], *stack;
    for (stack = *chain; stack; stack = stack->next)
        if (stack->origin.caller == origin.caller && stack->origin.stack == origin.stack && stack->name == name &&
            is_current(stack))
            break;
    if (!stack) stack = learn(name, origin, chain);
    if (!stack->python) return stack->site;
    struct site site = state->site[stack->site];
    read_python_stack(&site);
    return site_number(site);
}

int last_site(enum name name, struct origin origin) {
    struct walk walk;
    unwind(&walk, name, origin);
    for (int tries = 0; !try_lock(); pause_for(MILLISECOND))
        if (++tries == 20) return -1;
    struct site site = state->site[site_of_walk(&walk)];
    if (walk.stack.python) read_python_stack(&site);
    int number = site_number(site);
    unlock();
    return number;
}
