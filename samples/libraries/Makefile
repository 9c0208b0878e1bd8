# Three libraries, each built three ways from one harness: stripped for spotfuzz, and
# for AFL++ in persistent mode, with and without CmpLog.
# On Debian they need: libstb-dev nlohmann-json3-dev libtomlplusplus-dev afl++
LIBRARIES = image json toml
AFL_CXX ?= afl-clang-fast++
CXX = clang++
CXXFLAGS ?= -O2
CXXFLAGS += -std=c++17

all: $(foreach form,.so -afl -cmplog,$(LIBRARIES:%=made/%$(form)))

made/%.so: %.cc | made
	$(CXX) $(CXXFLAGS) -s -shared -fPIC -fvisibility=hidden -o $@ $<

made/%-afl: %.cc | made
	$(AFL_CXX) $(CXXFLAGS) -fsanitize=fuzzer -o $@ $<

made/%-cmplog: %.cc | made
	AFL_LLVM_CMPLOG=1 $(AFL_CXX) $(CXXFLAGS) -fsanitize=fuzzer -o $@ $<

made:
	mkdir $@

.PHONY: all
