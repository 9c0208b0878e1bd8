# Old releases from conda-forge, in which bugs are known. `make inputs` fetches them.
version: 1
targets:
  - command: made/jasper/bin/jasper --input @@ --output-format pnm
    seeds: made/seeds/jasper

  - name: openjpeg
    command: made/openjpeg/bin/opj_decompress -i @@ -o made/out/null.raw
    seeds: made/seeds/openjpeg

  - name: giflib
    command: made/giflib/bin/gif2rgb -1 @@
    seeds: made/seeds/giflib

  - name: libtiff
    command: made/libtiff/bin/tiff2pdf -o made/out/null.raw @@
    seeds: made/seeds/libtiff

  # nasm removes its output after an error, so that must not be /dev/null.
  - command: made/nasm/bin/nasm -f elf64 -o made/out/nasm.o @@
    seeds: made/seeds/nasm

  - name: libsndfile
    command: made/libsndfile/bin/sndfile-convert @@ made/out/sound.wav
    seeds: made/seeds/libsndfile

  - name: libxml2
    command: made/libxml2/bin/xmllint --nonet --recover @@
    seeds: ../suite/seeds/xml

  - command: made/jq/bin/jq . @@
    seeds: ../suite/seeds/json

  - name: libarchive
    command: made/libarchive/bin/bsdtar -tvf @@
    seeds: made/seeds/libarchive
