#!/bin/sh
# Builds a small root as a router has one, with absolute links and no symbols: a server, and a parser in a library.
#
#	sh build.sh FOLDER [TRIPLET]
set -e
root=$1 triplet=${2:-arm-linux-gnueabihf} here=$(dirname "$0")
cc="$triplet-gcc -O2 -s"
mkdir -p "$root/etc" "$root/lib" "$root/usr/bin" "$root/usr/sbin" "$root/opt/vendor" "$root/rom"
for library in /usr/"$triplet"/lib/ld*.so* /usr/"$triplet"/lib/libc.so.6; do
	cp -L "$library" "$root/rom"
	ln -sf "/rom/${library##*/}" "$root/lib"
done
$cc -shared -fPIC -o "$root/opt/vendor/libsettings.so" "$here/settings.c"
$cc -o "$root/rom/restore" "$here/restore.c" -L"$root/opt/vendor" -lsettings
$cc -o "$root/usr/sbin/server" "$here/../server/server.c"
ln -sf /rom/restore "$root/usr/bin/restore"
printf RT-1000 >"$root/rom/model"
ln -sf /rom/model "$root/etc/model"
