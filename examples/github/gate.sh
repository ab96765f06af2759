#!/usr/bin/env bash
# Gates a branch against its merge base, so that later commits on the target do not matter.
#
#     gate.sh TARGET BRANCH COMMAND [FLAG...]
#
# COMMAND is a shell script that builds the checkout, and saves baselines in $PAPIKIT_BASELINES.
# The FLAGs go to `papikit compare`, whose output and exit status are this script's. FAIL_OVER
# replaces the limit TOT_INS=2. Anything that prevents the comparison exits 2.
set -euo pipefail

fail() {
    echo "gate.sh: $*" >&2
    exit 2
}

(($# >= 3)) || fail "usage: gate.sh TARGET BRANCH COMMAND [FLAG...]"
target=$1 branch=$2 command=$3
shift 3

# In a shallow clone, git finds no merge base or a wrong one.
[[ $(git rev-parse --is-shallow-repository) == false ]] ||
    fail "this needs a clone with its whole history: use fetch-depth: 0, or git fetch --unshallow"
git diff --quiet HEAD -- || fail "commit or stash your changes first"
head=$(git rev-parse --verify --quiet --end-of-options "$branch^{commit}") ||
    fail "no commit is called $branch"
base=$(git merge-base -- "$target" "$head") || fail "$target and $branch have no merge base"

# Both sides are measured in this checkout, so that their paths are the same, and so that an
# editable install follows them.
start=$(git symbolic-ref --quiet --short HEAD || git rev-parse HEAD)
saved=$(mktemp -d)
trap 'rm -rf "$saved"; git checkout --quiet --recurse-submodules "$start" --' EXIT

measure() {
    local side=$1 commit=$2
    git checkout --quiet --recurse-submodules --detach "$commit" || fail "cannot check out $commit"
    mkdir "$saved/$side"
    PAPIKIT_ACCEPT=1 PAPIKIT_BASELINES=$saved/$side bash -e -o pipefail -c "$command" >&2 ||
        fail "the command failed on the $side, $commit"
}

measure base "$base"
measure head "$head"
papikit compare "$saved/base" "$saved/head" --fail-over "${FAIL_OVER:-TOT_INS=2}" "$@"
