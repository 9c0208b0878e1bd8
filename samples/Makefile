# `make -C samples` builds every sample, stripped, into samples/bin.
SAMPLES = parser arrange slow guarded sort fivebugs heapbugs rarebugs packed selfcheck server login desk started costs
CFLAGS ?= -O2 -Wall -Wextra

all: $(SAMPLES:%=bin/%) bin/parser-stdin bin/parser-file bin/guarded-static bin/libcolors.so

.SECONDEXPANSION:
$(SAMPLES:%=bin/%): bin/%: $$*/$$*.c | bin
	$(CC) $(CFLAGS) -s -o $@ $<

bin/rarebugs: CFLAGS += -fstack-protector-strong -U_FORTIFY_SOURCE -Wno-use-after-free

bin/started: CFLAGS += -pthread

bin/parser-stdin: parser/parser.c | bin
	$(CC) $(CFLAGS) -DSTDIN_ONLY -s -o $@ $<

bin/parser-file: parser/parser.c | bin
	$(CC) $(CFLAGS) -DFILE_ONLY -s -o $@ $<

bin/guarded-static: guarded/guarded.c | bin
	$(CC) $(CFLAGS) -static -s -o $@ $<

bin/libcolors.so: colors/colors.c | bin
	$(CC) $(CFLAGS) -shared -fPIC -s -o $@ $<

# This one needs gcc-arm-linux-gnueabihf, so `all` leaves it out.
bin/firmware: $(wildcard firmware/*.c) firmware/build.sh | bin
	sh firmware/build.sh $@

bin:
	mkdir -p $@

clean:
	rm -rf bin

.PHONY: all clean
