# Stripped libraries against AFL++ with source, a persistent harness and CmpLog.
# Run `make` here first.
version: 1
targets:
  - name: stb_image
    command: made/image.so
    function: LLVMFuzzerTestOneInput
    seeds: ../suite/seeds/png
    builds: {source: made/image-afl}
    cmplog: made/image-cmplog

  - name: nlohmann-json
    command: made/json.so
    function: LLVMFuzzerTestOneInput
    seeds: seeds/json
    builds: {source: made/json-afl}
    cmplog: made/json-cmplog

  - name: toml++
    command: made/toml.so
    function: LLVMFuzzerTestOneInput
    seeds: seeds/toml
    builds: {source: made/toml-afl}
    cmplog: made/toml-cmplog
