#!/bin/sh
# Sets a stock daemon up in a new folder, and fuzzes it there. None is let run a program or reach another host.
#
#	sh daemon.sh vsftpd|proftpd|dropbear|postgres|nginx FOLDER [FLAG...]
#
# The daemon and spotfuzz are taken from PATH. The FTP servers need root, and PostgreSQL refuses it.
set -e
seeds=$(realpath "$(dirname "$0")/seeds") daemon=$1
mkdir "$2"
cd "$2"
shift 2

files() {
	mkdir -p empty ftp/pub
	chmod 777 ftp/pub
	echo 'some text' >ftp/a.txt
}

case $daemon in
vsftpd)
	files
	printf '%s\n' listen=YES listen_port=2121 anonymous_enable=YES ftp_username=daemon "anon_root=$PWD/ftp" \
		"secure_chroot_dir=$PWD/empty" write_enable=YES anon_upload_enable=YES >conf
	exec spotfuzz fuzz -i "$seeds/ftp" "$@" -- vsftpd "$PWD/conf"
	;;
proftpd)
	files
	printf '%s\n' 'Port 2121' 'DefaultAddress 127.0.0.1' 'UseIPv6 off' 'User nobody' 'Group nogroup' "<Anonymous $PWD/ftp>" \
		'User nobody' 'Group nogroup' 'UserAlias anonymous nobody' 'RequireValidShell off' '</Anonymous>' >conf
	exec spotfuzz fuzz -i "$seeds/ftp" "$@" -- proftpd -c "$PWD/conf"
	;;
dropbear)
	dropbearkey -t ed25519 -f key >/dev/null 2>&1
	exec spotfuzz fuzz -i "$seeds/ssh" "$@" -- dropbear -s -j -k -c /bin/false -r "$PWD/key" -p 2222
	;;
postgres) # only a role with no privileges may connect
	initdb -D data -A trust -N --no-locale >/dev/null
	printf '%s\n' 'create role guest login;' 'create database shop owner guest;' | postgres --single -D data postgres >/dev/null 2>&1
	echo 'host shop guest 127.0.0.1/32 trust' >data/pg_hba.conf
	exec spotfuzz fuzz -i "$seeds/postgres" "$@" -- postgres -D data -k /tmp
	;;
nginx)
	cat >conf <<-END
		pid pid;
		events {}
		http {
			access_log off;
			$(for each in client_body proxy fastcgi uwsgi scgi; do echo "${each}_temp_path $each;"; done)
			server {
				listen 127.0.0.1:8080;
				location / { proxy_pass http://127.0.0.1:9000; }
				location /php { fastcgi_pass unix:/tmp/php.sock; }
			}
		}
	END
	exec spotfuzz fuzz -i "$seeds/proxy" "$@" -- nginx -p . -e /dev/null -c conf
	;;
esac
echo "daemon.sh: no settings for $daemon" >&2
exit 2
