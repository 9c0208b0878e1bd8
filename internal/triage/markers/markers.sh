# A part of contain.sh, which reads it inside its namespaces, with the command in "$@". It lays out two harmless
# markers where the input leads: a command that only notes that it ran, and a file in each of MARKER_FOLDERS.
# MARKER_NAME, if set, is that file's name with the ending that the program gives it.
# Then it runs the command, and exits with status 101 as soon as a marker is run, read or written.
[ "$mode" = inside ] || exit 2

ran=$scratch/.marker-ran
: >"$ran" && chmod 666 "$ran" || exit 2
for each in @command folders@; do
	(cd "$scratch" && cover "$(cd "$each" && pwd -P)") 2>/dev/null &&
		printf '#!/bin/sh\necho ran >>%s\n' "$ran" >"$each/@command@" && chmod 755 "$each/@command@"
done

# Reading a file whose times are 0 sets its time of access.
IFS=$newline marked= file=@file@ new=@new@
case $MARKER_NAME in @new@*) new=$MARKER_NAME ;; ?*) file=$MARKER_NAME ;; esac
set -f
for each in $MARKER_FOLDERS; do
	[ -d "$each" ] || mkdir -m 777 "$each"
	case $file in */*) mkdir -p -m 777 "$each/${file%%/*}" ;; esac
	rm -rf "$each/$new" && printf %s '@text@' >"$each/$file" && chmod 666 "$each/$file" && touch -d @0 "$each/$file" &&
		marked=$marked$each$newline
done 2>/dev/null
unset MARKERS MARKER_FOLDERS MARKER_NAME

evidence() {
	[ ! -s "$ran" ] || { echo 'command injection: the marker command @command@ ran' && return; }
	for each in $marked; do
		[ ! -e "$each/$new" ] && [ ! -L "$each/$new" ] || { echo "path traversal: $each/$new was made" && return; }
		case $(stat -c '%X %Y' "$each/$file" 2>/dev/null) in
		'0 0') ;;
		*' 0') echo "path traversal: $each/$file was read" && return ;;
		*) echo "path traversal: $each/$file was written" && return ;;
		esac
	done
	return 1
}

# others lists the live processes in the network namespace that contain.sh has made, but for this shell.
others() {
	set +f
	found=
	for each in /proc/[0-9]*; do
		[ "$each" = /proc/$$ ] || [ ! "$each/ns/net" -ef /proc/$$/ns/net ] || found=$found${each#/proc/}$newline
	done
	set -f
}

# A job in the background would get an empty stdin.
{ "$@" <&9 9<&- & } 9<&0
# A server never ends. It has a minute, which is enough to start under QEMU.
tenths=600
trap 'tenths=0' HUP INT TERM
while others; ! shown=$(evidence) && [ -n "$found" ] && [ $((tenths -= 1)) -gt 0 ]; do sleep 0.1; done
[ -z "$shown" ] || [ -z "$found" ] || sleep 0.3 # for the reply
others
# shellcheck disable=SC2086 # It is a list.
[ -z "$found" ] || kill -KILL $found 2>/dev/null
[ -n "$shown" ] || { echo 'contain.sh: no marker was run, read or written' >&2 && exit 0; }
printf 'contain.sh: %s\n' "$shown" >&2
exit 101
