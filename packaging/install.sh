#!/bin/sh
# Downloads mcpsnoop for this machine, verifies its checksum, and puts it in ~/.local/bin.
#
#   MCPSNOOP_INSTALL_DIR   another folder to put it in
#   MCPSNOOP_DOWNLOAD_URL  where the release's files are, such as a mirror
set -eu

# packaging/assemble fills this in.
release_url=''

fail() {
    echo "mcpsnoop: $1" >&2
    exit 1
}

# Prints the part of an archive's name that says which machines it suits.
target() {
    case $(uname -m) in
    x86_64 | amd64) processor=x86_64 ;;
    aarch64 | arm64) processor=aarch64 ;;
    *) processor=$(uname -m) ;;
    esac
    case $(uname -s) in
    Linux) echo "$processor-unknown-linux" ;;
    Darwin) echo "$processor-apple-darwin" ;;
    MINGW* | MSYS* | CYGWIN*) echo "$processor-pc-windows" ;;
    *) echo "$processor-$(uname -s)" ;;
    esac
}

download() {
    if command -v curl >/dev/null; then
        curl --fail --silent --show-error --location --output "$1" "$url/$1" || fail "cannot download $url/$1"
    else
        wget -q -O "$1" "$url/$1" || fail "cannot download $url/$1"
    fi
}

checksum() {
    if command -v sha256sum >/dev/null; then
        sha256sum "$1" | cut -d' ' -f1
    else
        shasum -a 256 "$1" | cut -d' ' -f1
    fi
}

# Sets `program` to the path of the verified binary, in the working folder.
fetch() {
    download SHA256SUMS
    line=$(grep -m1 -e "-$(target).*\.tar\.gz$" SHA256SUMS) || fail "this release has no binary for $(target)"
    archive=${line##* }
    download "$archive"
    if [ "$(checksum "$archive")" != "${line%% *}" ]; then
        fail "$archive does not match its checksum, so nothing was installed"
    fi
    tar -xzf "$archive"
    case $archive in
    *windows*) program=${archive%.tar.gz}/mcpsnoop.exe ;;
    *) program=${archive%.tar.gz}/mcpsnoop ;;
    esac
}

explain_path() {
    found=$(command -v mcpsnoop || true)
    if [ -z "$found" ]; then
        echo "To run it by name, add this to your shell's profile: export PATH=\"$folder:\$PATH\""
    elif ! cmp -s "$found" "$installed"; then
        echo "But the command mcpsnoop runs $found. Remove that, or put $folder before it on PATH."
    fi
}

main() {
    url=${MCPSNOOP_DOWNLOAD_URL:-$release_url}
    [ -n "$url" ] || fail "set MCPSNOOP_DOWNLOAD_URL, or take this script from a release"
    folder=${MCPSNOOP_INSTALL_DIR:-$HOME/.local/bin}
    mkdir -p "$folder"
    folder=$(cd "$folder" && pwd)

    # In the same folder, the last step is a rename, which leaves running copies alone.
    scratch=$(mktemp -d "$folder/.mcpsnoop.XXXXXX")
    trap 'cd /; rm -rf "$scratch"' EXIT
    cd "$scratch"
    fetch
    version=$("./$program" --version)
    installed=$folder/${program##*/}
    mv -f "$program" "$installed"

    echo "Installed $version as $installed"
    explain_path
}

# This comes last, so that half a download of this script does nothing.
main
