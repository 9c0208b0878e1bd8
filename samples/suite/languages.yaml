# Programs that read a language, each from one small seed.
# On Debian they need: jq lua5.4 libxml2-utils php-cli
version: 1
targets:
  # The search was tuned on these two.
  - command: jq -n -f @@
    seeds: seeds/jq
    libs: [libjq]

  - command: luac5.4 -p @@
    seeds: seeds/lua

  # It was not tuned on these.
  - command: xmllint --nonet --valid --noout @@
    seeds: seeds/dtd
    libs: [libxml2]

  - command: php -n -l @@
    seeds: seeds/php
