#!/bin/bash
# Usage: record.sh OUT RECIPE...
# Runs each recipe in a scratch folder, and leaves OUT/CODE/CODE-INPUT-npRANKS.ipmviz.xz with a row in OUT/labels.csv.
# A log that exists is not recorded again.
set -u
mkdir -p "$1" && OUT=$(realpath "$1") && shift
HERE=$(dirname "$(realpath "$0")")
SYSTEM_PATH=$PATH
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 OMPI_CC=gcc MPICH_CC=gcc
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
[ -f "$OUT/labels.csv" ] || echo file,code,dwarf,input,description,mpi,release > "$OUT/labels.csv"

# program CODE DWARF RELEASE MPI: MPI is openmpi or mpich for Debian's, or else the name of an environment in $ENVS.
program() {
    CODE=$1 DWARF=$2 RELEASE=$3 PATH=$SYSTEM_PATH
    local suffix=.$4
    if [[ $4 != openmpi && $4 != mpich ]]; then PATH=$ENVS/$4/bin:$PATH suffix=; fi
    local version=$("mpirun$suffix" --version)
    MPI=$(grep -oE '[0-9]+\.[0-9]+\.[0-9]+' <<< "$version" | head -1)
    if [[ $version == *HYDRA* ]]; then
        MPI="MPICH $MPI" LAUNCH="mpirun$suffix"
    else
        MPI="Open MPI $MPI" LAUNCH="mpirun$suffix --oversubscribe --bind-to none --mca mpi_yield_when_idle 1"
    fi
    RECORDER=$OUT/.recorders/$4
    [ -d "$RECORDER" ] || ${IPMVIZ:-ipmviz} record --mpicc "mpicc$suffix" --build "$RECORDER"
}

# job INPUT "RANKS..." DESCRIPTION COMMAND...: $BEFORE, if set, is a command to run before each rank count.
job() {
    local input=$1 counts=$2 description=$3 ranks && shift 3
    local without_windows=
    if [ -n "${BRIEF:-}" ]; then
        counts=${counts%% *} without_windows='/^# events /,/^# threads /{/^#/!d; s/^# events [0-9]+/# events 0/}'
    fi
    for ranks in $counts; do
        local file=$CODE/$CODE-$input${BRIEF:+-sites}-np$ranks.ipmviz.xz began=$SECONDS
        [ -f "$OUT/$file" ] && continue
        mkdir -p "$OUT/$CODE" "$OUT/.output" && rm -f recorded.log
        local output=$OUT/.output/$CODE-$input.txt
        eval "${BEFORE:-}" > "$output" 2>&1
        if ! timeout -k 2 "${LIMIT:-120}" $LAUNCH -np "$ranks" "$RECORDER/ipmviz-record" -o "$PWD/recorded.log" "$@" \
            < /dev/null >> "$output" 2>&1 || [ ! -s recorded.log ]; then
            echo "FAILED $file after $((SECONDS - began)) s" && return
        fi
        # The user and the host are replaced, and the folders in the command and in all paths are removed.
        sed -E -e '/^# node /{s/ user=[^ ]*/ user=user/; s/ host=[^ ]*/ host=node/; s/%20/\t/g}' \
            -e 's/[^=\t ]*\///g; s/\t/%20/g' -e "$without_windows" recorded.log | xz > "$OUT/$file"
        echo "$file,$CODE,$DWARF,$input,\"$description\",$MPI,$RELEASE" >> "$OUT/labels.csv"
        echo "$file in $((SECONDS - began)) s"
    done
}

for recipe in "$@"; do
    scratch=$(mktemp -d)
    (cd "$scratch" && source "$HERE/$recipe.sh")
    rm -rf "$scratch"
done
