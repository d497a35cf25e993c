/* Included before every source file, so that a build made with a new glibc also loads in a container with 2.17.
 *
 * Later releases gave these functions new versions, and the old ones still work. Sources avoid stat, strtol and
 * sscanf, which became other symbols altogether; system.h has what they need instead.
 */
#pragma once

#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#include <features.h>

#if defined(__GLIBC__) && defined(__x86_64__)
#define OLDEST_GLIBC "GLIBC_2.2.5"
#elif defined(__GLIBC__) && (defined(__aarch64__) || (defined(__powerpc64__) && defined(__LITTLE_ENDIAN__)))
#define OLDEST_GLIBC "GLIBC_2.17"
#endif

#ifdef OLDEST_GLIBC
#define OLDEST(name) __asm__(".symver " #name "," #name "@" OLDEST_GLIBC);
OLDEST(dlopen) OLDEST(dlclose) OLDEST(dlsym) OLDEST(dladdr) OLDEST(dlerror)
#endif

/* Only a program that throws exceptions needs libgcc_s, and such a program has loaded it. */
__asm__(".weak __gcc_personality_v0\n.weak _Unwind_Resume");

#define EXPORTED __attribute__((visibility("default")))
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

_Static_assert(sizeof(void *) == 8, "the recorder needs a 64-bit system");
