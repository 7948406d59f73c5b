# Sourced where rustup's Windows target is missing. It has the builds for that target use a compiler
# from conda-forge, and make the standard library from its source.

WINDOWS_PATH=$(conda_tools rust-1.95.0-src rust=1.95.0 rust-src=1.95.0 >&2 && echo "$PATH")

# The start-up objects, which -Zbuild-std leaves out.
(
    export PATH=$WINDOWS_PATH RUSTC_BOOTSTRAP=1
    objects=$(rustc --print target-libdir --target x86_64-pc-windows-gnu)
    mkdir -p "$objects"
    for object in rsbegin rsend; do
        rustc --target x86_64-pc-windows-gnu --emit=obj -o "$objects/$object.o" \
            "$(rustc --print sysroot)/lib/rustlib/src/rust/library/rtstartup/$object.rs"
    done
)

cargo() {
    if [[ $* == *--target\ *windows* ]]; then
        PATH=$WINDOWS_PATH RUSTC_BOOTSTRAP=1 command cargo "$@" -Zbuild-std
    else
        command cargo "$@"
    fi
}
export WINDOWS_PATH
export -f cargo
