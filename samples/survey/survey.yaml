# Stock programs of many kinds, taken from PATH. `make` here makes the seeds and runs the survey.
# No command runs its input as code with access to files, or looks up an address.
version: 1
targets:
  # Interpreters
  - {name: php, command: php -l @@, seeds: made/php}
  - {name: gs, command: gs -q -dSAFER -dBATCH -dNOPAUSE -sDEVICE=nullpage @@, seeds: made/ps}
  - {name: python, command: python3 -I -m json.tool @@, seeds: ../suite/seeds/json}
  - {name: perl, command: 'perl -ne ''print "$2 $1\n" if /(\w+)\s*[:=]\s*(\S+)/'' @@', seeds: ../suite/seeds/yaml}
  - {name: ruby, command: ruby -c @@, seeds: made/rb}
  - {name: luac, command: luac5.4 -p @@, seeds: made/lua}
  - {name: gawk, command: 'gawk --sandbox ''{ n[$1] += $2 } END { for (k in n) print k, n[k] }'' @@', seeds: ../suite/seeds/yaml}
  - {name: jq, command: jq . @@, seeds: ../suite/seeds/json}
  # Go
  - {name: shfmt, command: shfmt @@, seeds: made/sh}
  - {name: gojq, command: gojq . @@, seeds: ../suite/seeds/json}
  # Rust
  - {name: rg, command: 'rg -n ''[a-z]+: *[0-9]+'' @@', seeds: ../suite/seeds/yaml}
  - {name: hexyl, command: hexyl @@, seeds: made/gz}
  # Archives, most of which write files
  - {name: zstd, command: zstd -d -q -f -o unpacked @@, seeds: made/zst}
  - {name: bzip2, command: bzip2 -d @@, seeds: made/bz2}
  - {name: xz, command: xz -dc @@, seeds: made/xz}
  - {name: gzip, command: gzip -dc @@, seeds: made/gz}
  - {name: brotli, command: brotli -d -f -o unpacked @@, seeds: made/br}
  - {name: 7z, command: 7z x -y -p- @@, seeds: made/7z}
  - {name: unzip, command: unzip -o -P none @@, seeds: made/zip}
  - {name: tar, command: tar -xf @@, seeds: made/tar}
  # Media and documents
  - {name: ffprobe, command: ffprobe -protocol_whitelist file @@, seeds: made/wav}
  - {name: flac, command: flac -d -f -o unpacked.wav @@, seeds: made/flac}
  - {name: tiffinfo, command: tiffinfo -D @@, seeds: made/tiff}
  - {name: djpeg, command: djpeg -outfile unpacked.ppm @@, seeds: made/jpg}
  - {name: pdftotext, command: pdftotext @@, seeds: made/pdf}
  - {name: xmllint, command: xmllint --nonet @@, seeds: ../suite/seeds/xml}
  # Packets, keys, databases and objects
  - {name: tshark, command: tshark -n -r @@, seeds: ../suite/seeds/pcap}
  - {name: tcpdump, command: tcpdump -nr @@, seeds: ../suite/seeds/pcap}
  - {name: openssl, command: openssl x509 -inform der -noout -text -in @@, seeds: made/der}
  - {name: sqlite3, command: 'sqlite3 -safe @@ ''update stock set count = count + 1; select * from stock''', seeds: made/db}
  - {name: file, command: file @@, seeds: made/gz}
  - {name: readelf, command: readelf -a @@, seeds: ../suite/seeds/elf}
