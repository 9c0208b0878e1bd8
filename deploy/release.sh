#!/bin/sh
# Builds dist/spotfuzz-VERSION-linux-amd64.tar.gz: one static program, with its manual.
set -eu
cd "$(dirname "$0")/.."
name=spotfuzz-$(git describe --tags --always --dirty)-linux-amd64
rm -rf "dist/$name"
mkdir -p "dist/$name"
CGO_ENABLED=0 GOOS=linux GOARCH=amd64 go build -trimpath -buildvcs=true -ldflags='-s -w' -o "dist/$name/" ./cmd/spotfuzz
cp -r README.md CHANGELOG.md docs "dist/$name/"
tar -czf "dist/$name.tar.gz" -C dist --owner=0 --group=0 "$name"
rm -r "dist/$name"
echo "dist/$name.tar.gz"
