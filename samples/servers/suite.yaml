# Four stock servers and a client, taken from PATH. None can run a program, load code or reach another host.
version: 1
targets:
  - command: lighttpd -D -f conf/lighttpd.conf
    seeds: seeds/http
    protocol: HTTP

  - command: dnsmasq -k -C conf/dnsmasq.conf
    seeds: seeds/dns
    protocol: DNS

  # AFLNet has no parser for these two. Its one for FTP cuts at each CRLF, which suits both.
  - command: memcached -u nobody -l 127.0.0.1 -m 16
    seeds: seeds/memcached
    protocol: FTP

  - command: redis-server conf/redis.conf
    seeds: seeds/redis
    protocol: FTP

  # -q leaves the user's settings out, and --noproxy any proxy in the environment.
  - command: curl -q -s --noproxy * --compressed -b "" -L --proto =http http://127.0.0.1:8080/
    seeds: seeds/curl
