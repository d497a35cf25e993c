/* The recorder sends no message, so the key comes from what the launcher has told every rank alike. */
#include "rank/job_key.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/system.h"

/* MPICH's launcher tells the ranks nothing of the kind, but each of its proxies has the launcher's address. */
static uint64_t key_from_hydra(void) {
    static const char OPTION[] = "--control-port";
    char text[4096];
    for (int pid = getppid(), depth = 0; pid > 1 && depth < 8; depth++) {
        size_t length = read_file(text, sizeof text, "/proc/%d/cmdline", pid);
        const char *option = memmem(text, length, OPTION, sizeof OPTION);
        if (option && strstr(text, "hydra")) return mix_text(HASH_START, option + sizeof OPTION);
        read_file(text, sizeof text, "/proc/%d/status", pid);
        pid = number_after(text, "PPid:");
    }
    return 0;
}

static uint64_t key_of_process(int pid) {
    char boot[64], times[1024];
    read_file(boot, sizeof boot, "/proc/sys/kernel/random/boot_id");
    read_file(times, sizeof times, "/proc/%d/stat", pid);
    return mix(mix(mix_text(HASH_START, boot), pid), number_at(skip_words(strrchr(times, ')'), 20))); /* its start */
}

static uint64_t key_from_launcher(void) {
    /* The innermost launcher comes first, with a variable that makes its name unique. */
    static const char *const names[][2] = {
        {"I_MPI_HYDRA_UUID", ""},        {"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"},
        {"FLUX_JOB_ID", "SLURM_JOB_ID"}, {"PALS_APID", ""},
        {"ALPS_APP_ID", ""},
    };
    uint64_t key = getenv("MPI_LOCALRANKID") ? key_from_hydra() : 0;
    for (int i = 0; !key && i < COUNT_OF(names); i++)
        if (getenv(names[i][0])) key = mix_text(mix_text(HASH_START, getenv(names[i][0])), getenv(names[i][1]));
    if (!key && getenv("SLURM_STEP_ID")) key = mix_text(mix_text(HASH_START, getenv("SLURM_STEP_ID")), slurm_job());
    return key ? key : key_of_process(getppid());
}

/* A job that Slurm runs again has the same id and steps as before. */
uint64_t job_key(int ranks) {
    uint64_t key = ranks == 1 ? key_of_process(getpid()) : key_from_launcher();
    return mix(mix_text(key, getenv("SLURM_RESTART_COUNT")), ranks);
}
