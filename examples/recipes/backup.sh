#!/bin/sh
# backup.sh pack FOLDER ARCHIVES: make an archive, and print its path.
# backup.sh check COUNT: test the archive named on stdin, then keep the newest COUNT of its kind.
set -eu

case $1 in
pack)
    [ -d "$3" ] || { echo "$3 is not there. Is the drive mounted?" >&2; exit 1; }
    # Archives of nothing would push the real ones out.
    [ -n "$(find "$2/" -type f ! -name .DS_Store | head -n 1)" ] ||
        { echo "$2 holds no files. Is the drive mounted?" >&2; exit 1; }
    archive=$3/$(basename "$2")-$(date +%Y%m%d-%H%M%S).tar.gz
    # An archive gets its name only when it is complete.
    trap 'rm -f "$archive.part"' EXIT
    umask 077
    tar -czf "$archive.part" -C "$2" .
    mv "$archive.part" "$archive"
    echo "$archive"
    ;;
check)
    archive=$(cat)
    [ -n "$archive" ] || { echo "No archive was named. Run the backup job, and this one follows." >&2; exit 1; }
    tar -tzf "$archive" > /dev/null
    keep=$2
    # The shell sorts the names, so the oldest come first.
    set -- "${archive%-*-*}"-[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]-[0-9][0-9][0-9][0-9][0-9][0-9].tar.gz
    while [ $# -gt "$keep" ]; do
        if [ $(($(wc -c < "$1") / 2)) -gt $(($(wc -c < "$archive"))) ]; then
            echo "Nothing more was removed: the new archive is under half the size of $1. If that is right, remove that one." >&2
            exit 1
        fi
        rm -- "$1"
        shift
    done
    ;;
*)
    echo "The first argument is pack or check." >&2
    exit 2
    ;;
esac
