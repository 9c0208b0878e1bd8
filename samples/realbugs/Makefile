# make          compare fuzzers on old releases that have known bugs
# make inputs   only fetch the releases, with micromamba, and make the seeds
#
# FLAGS go to spotfuzz bench: -n TRIALS, -V SECONDS, -j N, --target A,B, -c CONTENDER.
SPOTFUZZ ?= spotfuzz
FLAGS ?= -n 5 -V 300
RELEASES = jasper=1.900.1 openjpeg=2.1.0 giflib=5.1.2 libtiff=4.0.6 \
	nasm=2.13.02 libsndfile=1.0.27,libflac=1.3 libxml2=2.9.3 jq=1.5 libarchive=3.3.2

bench: inputs
	$(SPOTFUZZ) bench -o made/results --measure none -c 'spotfuzz --heap-check' -c afl-qemu-qasan $(FLAGS) suite.yaml

inputs: made/seeds

# Each release has a prefix of its own, since they need different versions of some libraries.
made/releases:
	for release in $(RELEASES); do \
		micromamba create --yes --quiet --prefix "$$PWD/made/$${release%%=*}" --override-channels --channel conda-forge $$(echo $$release | tr , " ") || exit; \
	done
	touch $@

made/seeds: seeds.sh made/releases
	sh seeds.sh

.PHONY: bench inputs
