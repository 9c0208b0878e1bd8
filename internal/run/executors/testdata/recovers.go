// Recovers from a nil dereference on "n", and panics for good on "p".
package main

import (
	"io"
	"os"
)

var null *int

func main() {
	input, _ := io.ReadAll(os.Stdin)
	switch string(input) {
	case "n":
		defer func() {
			_ = recover()
			os.Exit(5)
		}()
		*null = 1
	case "p":
		*null = 1
	}
}
