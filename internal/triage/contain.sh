#!/bin/sh
# Runs a command so that it changes none of your files, and reaches no network.
#
#	sh contain.sh [--strict] FOLDER INPUT PLACE [PATH...] -- COMMAND...
#
# The command runs in FOLDER. Unless PLACE is empty, it finds a copy of INPUT there; a
# relative PLACE is in its TMPDIR. The PATHs are those that its arguments name. If COPIES
# is set, it also finds copies of the files in that folder in its TMPDIR. Those in SIBLINGS
# whose names start with STEM are also put beside PLACE, unless a file is there.
#
# In namespaces of its own, its writes go to memory or fail. Where there are none, as in
# Docker, it gets an empty working folder and home, with copies of the relative PATHs.
# With --strict it is then not run, since a fuzzer chose its options or variables. Nor is it if
# MARKERS is set, to a script that then takes over inside the namespaces.

fail() {
	printf 'contain.sh: %s\n' "$*" >&2
	exit 2
}

# cover lays an overlay in memory on a folder, unless that would hide a mount.
cover() {
	if probe=$(mktemp -p "$1" 2>/dev/null); then
		rm "$probe"
		return
	fi
	case $points in *"$newline${1%/}/"*) return 1 ;; esac
	layer=$(mktemp -d -p .) && mkdir -m "$(stat -c %a "$1")" "$layer/upper" && mkdir "$layer/work" &&
		mount -t overlay -o "lowerdir=/proc/self/fd/8,upperdir=$layer/upper,workdir=$layer/work$xattr" overlay "$1" 8<"$1"
}

make_read_only() {
	points=
	while read -r _ _ _ _ point _; do
		# shellcheck disable=SC2059 # The kernel writes odd characters as printf reads them.
		point=$(printf "$(printf %s "$point" | sed 's/%/%%/g').") && point=${point%.}
		case $point in /proc | /proc/*) continue ;; esac
		points=$points$newline$point
		mount -o remount,bind,ro "$point" 2>/dev/null
	done <<-END
		$(cat /proc/self/mountinfo)
	END
	for each in / "$HOME" "$folder" "$beside"; do
		[ ! -w "$each" ] || fail "cannot make $each read-only"
	done
}

copy_files() {
	[ -z "$COPIES" ] || find "$COPIES" -type f -exec cp -t "$scratch" {} + || fail "cannot copy the files in $COPIES"
	unset COPIES
}

copy_siblings() {
	[ -z "$STEM" ] || for each in "$SIBLINGS/$STEM"*; do
		[ ! -f "$each" ] || [ -e "$1/${each##*/}" ] || cp "$each" "$1" || fail "cannot put ${each##*/} beside the input"
	done
	unset SIBLINGS STEM
}

raise_loopback() {
	ip link set lo up ||
		python3 -c 'import fcntl, socket; fcntl.ioctl(socket.socket(), 0x8914, b"lo".ljust(16, b"\0") + b"\1".ljust(24, b"\0"))'
}

inside() {
	make_read_only
	mount -t tmpfs tmpfs "$scratch" && cd "$scratch" || exit 2
	for each in /tmp /var /var/tmp /run /srv /dev/shm "$HOME" "$folder" "$beside"; do
		[ ! -d "$each" ] || cover "$(cd "$each" && pwd -P)" 2>/dev/null
	done
	mount -t tmpfs tmpfs "$scratch" || exit 2
	if [ -n "$place" ] && ! { rm -f "$place" && cat "$input" >"$place"; } 2>/dev/null; then
		cat "$input" >"$scratch/.input" && mount --bind "$scratch/.input" "$place" || fail "cannot put the input at $place"
	fi
	copy_siblings "$beside"
	copy_files
	raise_loopback 2>/dev/null
	[ -z "$SENDER" ] || TAKE_ADDRESSES=1 python3 "$SENDER"
	unset SENDER
	cd "$folder" 2>/dev/null || cd "$scratch" || exit 2
	while [ "$1" != -- ]; do shift; done
	shift
	# Only the mounts needed root.
	if [ "$user" != 0 ] && unshare --map-user="$user" --map-group="$group" true 2>/dev/null; then
		set -- unshare --map-user="$user" --map-group="$group" "$@"
	fi
	# shellcheck disable=SC1090 # It comes with the bugs that need it.
	[ -z "$MARKERS" ] || . "$MARKERS"
	exec "$@"
}

without_namespaces() {
	echo 'contain.sh: there are no namespaces here, so the program runs in an empty folder, but is not confined to it' >&2
	mkdir "$scratch/work" "$scratch/home" && cd "$scratch/work" || exit 2
	while [ "$1" != -- ]; do
		case /$1/ in
		//* | */../*)
			case $1 in /*) path=$1 ;; *) path=$folder/$1 ;; esac
			[ ! -w "$path" ] || [ -n "$UNCONTAINED" ] || fail "the program could overwrite $path; set UNCONTAINED=1 to run it all the same"
			;;
		*) if [ -d "$folder/$1" ]; then mkdir -p "./$1"; elif [ -f "$folder/$1" ]; then mkdir -p "./$(dirname "./$1")" && cp "$folder/$1" "./$1"; fi ;;
		esac
		shift
	done
	shift
	case $place in "$folder"/*) mkdir -p "$(dirname "./${place#"$folder"/}")" && cat "$input" >"./${place#"$folder"/}" && copy_siblings "$(dirname "./${place#"$folder"/}")" ;; esac
	if [ -n "$place" ]; then
		[ ! -e "$place" ] && [ ! -L "$place" ] || fail "the input would overwrite $place; move that away"
		cat "$input" >"$place" && made=$place || exit 2
	fi
	copy_files
	HOME=$scratch/home "$@"
}

newline='
'
if [ "$1" = --inside ]; then
	scratch=$2 user=$3 group=$4 xattr=
	[ "$user" = 0 ] || xattr=,userxattr
	shift 4
	mode=inside
else
	strict=
	[ "$1" != --strict ] || { strict=1 && shift; }
	[ $# -gt 4 ] || fail 'usage: sh contain.sh [--strict] FOLDER INPUT PLACE [PATH...] -- COMMAND...'
	scratch=$(mktemp -d /tmp/contain.XXXXXX) made= || exit 2
	trap 'chmod -R u+rwx "$scratch"; rm -rf "$scratch" ${made:+"$made"}' EXIT
	trap : INT # Ctrl-C is for the command, which may be gdb
	trap 'exit 143' HUP TERM
	for root in '' --map-root-user; do
		if unshare $root --mount --net --ipc mount -t tmpfs tmpfs "$scratch" 2>/dev/null; then
			unshare $root --mount --net --ipc sh "$0" --inside "$scratch" "$(id -u)" "$(id -g)" "$@"
			exit
		fi
	done
	[ -z "$MARKERS" ] || fail 'there are no namespaces here, and the markers must not be laid out among your own files'
	[ -z "$strict" ] || [ -n "$UNCONTAINED" ] ||
		fail 'there are no namespaces here, and a fuzzer chose options or variables that could change any file; set UNCONTAINED=1 to run it all the same'
	mode=without_namespaces
fi
folder=$1 input=$2 place=$3 beside=/
shift 3
case $place in /*) beside=${place%/*}/ ;; ?*) place=$scratch/$place ;; esac
export TMPDIR="$scratch"
$mode "$@"
