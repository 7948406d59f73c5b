# Install helpers for the scripts beside this file. Source it from the repository's root.

TOOLS="$PWD/target/tools"

# conda_tools NAME SPEC...: installs conda-forge packages under $TOOLS/NAME, unless the same ones
# are there already, and puts their programs first on PATH.
conda_tools() {
    local prefix="$TOOLS/$1"
    shift
    if [ "$(cat "$prefix/.specs" 2>/dev/null)" != "$*" ]; then
        if ! command -v micromamba >/dev/null; then
            echo "this check installs $* from conda-forge; put micromamba on PATH first" >&2
            return 1
        fi
        rm -rf "$prefix"
        micromamba create --yes --quiet --prefix "$prefix" --override-channels -c conda-forge "$@"
        echo "$*" >"$prefix/.specs"
    fi
    PATH="$prefix/bin:$PATH"
}

# cargo_tool CRATE VERSION [FLAG]...: builds a crate's programs under $TOOLS/CRATE, unless that
# version is there already, and puts them first on PATH. They are unoptimised, which builds sooner.
cargo_tool() {
    PATH="$TOOLS/$1/bin:$PATH"
    CARGO_PROFILE_DEV_DEBUG=false cargo install --quiet --debug --config 'profile.dev.package."*".opt-level=0' \
        --root "$TOOLS/$1" "$1@$2" "${@:3}"
}

# apt_install PACKAGE...: installs those Debian packages that are missing.
apt_install() {
    local package missing=()
    for package in "$@"; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
    done
    if ((${#missing[@]})); then
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
    fi
}

# step TEXT: a heading in the log, with the seconds since the script began.
step() {
    printf '\n== %s (at %s s)\n' "$*" "$SECONDS"
}

# check_names "KNOWN..." NAME...: ends the script unless each name is one of those known.
check_names() {
    local name
    for name in "${@:2}"; do
        if [[ $name == *" "* || " $1 " != *" $name "* ]]; then
            echo "$0 has no \"$name\"; choose from: $1" >&2
            exit 2
        fi
    done
}

# run_each FUNCTION...: runs them all, whichever fail, and lists their results and times. Each has a
# subshell, so that its folder and compiler do not reach the next.
run_each() {
    local name start result failures=0 summary=()
    for name; do
        step "$name"
        start=$SECONDS result=passed
        # Under `if` or `||`, the shell would ignore `set -e` inside the function.
        set +e
        (set -e; "$name")
        (($? == 0)) || result=FAILED failures=$((failures + 1))
        set -e
        summary+=("$(printf '%-14s %s in %s s' "$name" $result $((SECONDS - start)))")
    done
    step "summary of $0"
    printf '%s\n' "${summary[@]}"
    ((failures == 0))
}
