# make            the survey of stock programs
# make wrappers   a small parser inside threads, sleeps, files and the like
# make seeds      only what those need
#
# SPOTFUZZ names one binary or several to compare. FLAGS go to the survey: -V SECONDS, -j N, -only A,B, -o DIR.
SPOTFUZZ ?= spotfuzz
SURVEY ?= go run ../../internal/dev/survey
# Debian's 7z is a script that executes the program in one of these folders.
export PATH := /usr/lib/p7zip:/usr/lib/7zip:/usr/bin:$(PATH)

survey: seeds
	$(SURVEY) $(FLAGS) survey.yaml $(SPOTFUZZ)

wrappers: seeds
	$(SURVEY) -against plain $(FLAGS) wrappers.yaml $(SPOTFUZZ)

seeds: made/done made/wrapped

made/done: seeds.sh
	sh seeds.sh
	touch $@

made/wrapped: wrapped.c made/done
	$(CC) -O2 -Wall -Wextra -pthread -s -o $@ $<

.PHONY: survey wrappers seeds
