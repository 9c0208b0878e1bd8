// Package steer holds a small static program that gives a run what a bug needs, with no spotfuzz. See c/steer.c.
package steer

import _ "embed"

//go:generate go run spotfuzz/internal/dev/cbuild agent steer.elf c/steer.c -s

// Program is its file.
//
//go:embed steer.elf
var Program []byte

// Name is what that is called, and TableName the file with an abi.Failures that it reads.
const Name, TableName = "steer", "calls"
