# make        fuzz parsers that have known blow-ups, from ordinary seeds, and triage each
# make NAME   only one of them
#
# It needs micromamba, and Debian 12's cmark. FLAGS go to spotfuzz fuzz.
SPOTFUZZ ?= spotfuzz
FLAGS ?= -V 300
SEEDS = ../suite/seeds
CREATE = micromamba create --yes --quiet --no-deps --override-channels --channel conda-forge --prefix "$$PWD/$@"
AGAINST = -O2 -I $</include -L $</lib -Wl,-rpath,"$$PWD/$</lib"

# The arguments are the seeds and the command.
define trial
rm -rf made/$@-out
$(SPOTFUZZ) fuzz -o made/$@-out -i $(1) $(FLAGS) -- $(2) @@
$(SPOTFUZZ) triage -o made/$@-out
endef

all: cmark expat libyaml yaml-cpp

# 0.30.2 has several quadratic cases, of which CVE-2023-22486 is one.
cmark:
	$(call trial,notes.md,cmark)

# Entities expand without limit before 2.4.0 (CVE-2013-0340).
expat: made/expat-2.2.5
	$(call trial,$(SEEDS)/xml,$</bin/xmlwf)

# Nested flow collections take quadratic time (yaml/libyaml#286).
libyaml: made/yaml-load
	$(call trial,$(SEEDS)/yaml,$<)

# Nested collections exhaust the stack.
yaml-cpp: made/yaml-driver
	$(call trial,$(SEEDS)/yaml,$<)

made/expat-2.2.5:
	$(CREATE) expat=2.2.5

made/yaml-0.1.7:
	$(CREATE) yaml=0.1.7

made/yaml-cpp-0.6.2:
	$(CREATE) yaml-cpp=0.6.2

made/yaml-load: made/yaml-0.1.7 yaml-load.c
	$(CC) yaml-load.c $(AGAINST) -lyaml -o $@

made/yaml-driver: made/yaml-cpp-0.6.2 ../suite/yaml-driver.cc
	$(CXX) ../suite/yaml-driver.cc $(AGAINST) -lyaml-cpp -o $@

.PHONY: all cmark expat libyaml yaml-cpp
