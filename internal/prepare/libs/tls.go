package libs

import (
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"spotfuzz/exec"
	"spotfuzz/internal/prepare/evidence"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/run/tlspeer"
	"spotfuzz/internal/target/abi"
)

func isOneOf(starts []string, path string) bool {
	return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(filepath.Base(path), start) })
}

// mayDecrypt reports whether a library is part of the TLS of a program to which we would speak that.
// It gets only valid records then, so it must be seen to parse the input in some other way.
func (c *Choice) mayDecrypt(path string) bool {
	return tlspeer.For(c.program).Use != abi.TLSNever && (isOneOf(tlspeer.Libraries, path) || isOneOf(tlspeer.CryptoLibraries, path))
}

// onlyDecrypts is for such a library once a run has come to a handshake, whose blocks are no evidence.
func (c *Choice) onlyDecrypts(path string) bool {
	if !c.mayDecrypt(path) {
		return false
	}
	// An input may lack the handshake that the program waits for. With datagrams, that is DTLS, and is what is fuzzed.
	peer := delivery.For(c.program).Peer
	hasWaited := peer != nil && peer.Socket().Type == syscall.SOCK_STREAM && slices.ContainsFunc(c.study.Libraries, func(lib *evidence.Library) bool {
		return lib.Differing > 0 && isOneOf(tlspeer.Libraries, lib.Path)
	})
	return c.program.TLS == exec.TLSImplicit || c.study.UsesTLS || hasWaited
}
