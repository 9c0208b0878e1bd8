package dialogs

import (
	"errors"
	"slices"

	"spotfuzz/internal/run/tlspeer"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

const noPlainText = "seeds are plain text, which spotfuzz encrypts itself; capture a session with TLS turned off, or write its messages " +
	"to a file. With --no-tls, the capture is a seed for the handshake"

// withoutTLS ends each of a capture's conversations where it turns to TLS. One that starts so
// stays for a program that does no handshake, such as a proxy that only reads the name in a hello.
func (r Reader) withoutTLS(path string, inputs []input.Input) (plain []input.Input, _ error) {
	cut := 0
	for _, in := range inputs {
		at := slices.IndexFunc(in.Parts, func(p input.Part) bool { return tlspeer.StartsHandshake(p.Data) })
		if r.TLS != abi.TLSNever && at > 0 || r.TLS == abi.TLSImplicit && at == 0 {
			in.Parts, cut = in.Parts[:at], cut+1
		}
		if len(in.Parts) > 0 {
			plain = append(plain, in)
		}
	}
	if len(plain) == 0 {
		return nil, errors.New("the capture is encrypted with TLS; " + noPlainText)
	} else if cut > 0 {
		r.Notef("%s: conversations that are left out from where TLS encrypts them: %d; %s", path, cut, noPlainText)
	}
	return plain, nil
}
