// Exits with a sum over its arguments, two variables and stdin.
package main

import (
	"hash/crc32"
	"io"
	"os"
	"strings"
)

func main() {
	data, _ := io.ReadAll(os.Stdin)
	os.Exit(int(crc32.ChecksumIEEE([]byte(strings.Join(append(os.Args, os.Getenv("A"), os.Getenv("B"), string(data)), "\n"))) % 251))
}
