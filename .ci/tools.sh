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
