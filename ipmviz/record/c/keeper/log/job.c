#include "keeper/log/job.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "keeper/code/modules.h"
#include "keeper/node.h"

const char *job_id(void) {
    static const char *const names[] = {"PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID"};
    if (slurm_job()) return slurm_job();
    for (int i = 0; i < COUNT_OF(names); i++)
        if (getenv(names[i])) return getenv(names[i]);
    return NULL;
}

const char *user_name(void) {
    static struct text name;
    if (!name.data) {
        const struct passwd *user = getpwuid(getuid());
        put(&name, "%s", user ? user->pw_name : "");
    }
    return name.data;
}

const char *job_key(void) {
    static char key[17];
    snprintf(key, sizeof key, "%016" PRIx64, node.rank[0]->state->key);
    return key;
}

const char *command_token(void) { return getenv(NOTE_VARIABLE) ? base_name(getenv(NOTE_VARIABLE)) : ""; }

static const char *field(char letter) {
    switch (letter) {
    case 'j': return job_id() ? job_id() : job_key();
    case 's': return getenv("SLURM_STEP_ID") ? getenv("SLURM_STEP_ID") : "0";
    case 'k': return job_key();
    case 'u': return user_name();
    case 'x': return base_name(node.rank[0]->program->path);
    case '%': return "%";
    default: return NULL;
    }
}

/* Each user has a folder in the spool. Only a spool that hands down its group lets anybody else read that folder. */
static bool make_own_folder(struct text *path) {
    struct stat status;
    umask(path_status(spool(), &status) && status.st_mode & S_ISGID ? 027 : 077);
    if (*user_name())
        put(path, "%s/%s", spool(), user_name());
    else
        put(path, "%s/%u", spool(), getuid());
    mkdir(path->data, 0777);
    int folder = open(path->data, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    bool is_own = file_status(folder, &status) && status.st_uid == getuid() && !(status.st_mode & 027);
    close(folder);
    return is_own;
}

struct text wanted_path(void) {
    const struct state *state = node.rank[0]->state;
    const char *pattern = *state->log ? state->log : "%x-%k.ipmviz";
    struct text path = {0};
    if (spool() && !make_own_folder(&path)) return clear(&path), path;
    if (spool())
        pattern = job_id() ? "/%j.%s-%k.ipmviz" : "/%k.ipmviz";
    else
        put(&path, "%s%s", *pattern == '/' ? "" : state->folder, *pattern == '/' ? "" : "/");
    for (const char *c = pattern; *c; c++) {
        const char *value = *c == '%' ? field(c[1]) : NULL;
        if (!value) put(&path, "%c", *c);
        for (c += value != NULL; value && *value; value++) put(&path, "%c", *value == '/' ? '_' : *value);
    }
    char resolved[PATH_MAX];
    if (realpath(path.data, resolved)) { /* the log is renamed into place, which would replace a link */
        clear(&path);
        put(&path, "%s", resolved);
    }
    return path;
}
