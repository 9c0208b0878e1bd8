package tlspeer

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"iter"
	"math/rand/v2"
	"os/exec"
	"slices"
	"testing"

	"golang.org/x/sys/cpu"

	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/target/abi"
)

func drawn(rng *rand.ChaCha8, size int) []byte {
	data := make([]byte, size)
	_, _ = rng.Read(data)
	return data
}

func TestKernelsGCMIsGos(t *testing.T) {
	if !cpu.X86.HasAES || !cpu.X86.HasPCLMULQDQ {
		t.Skip("the kernel does no GCM on this processor")
	}
	var cases, want []byte
	rng := rand.NewChaCha8([32]byte{})
	for n := range 400 {
		key, nonce, extra, text := drawn(rng, 16<<(n%2)), drawn(rng, nonceSize), drawn(rng, n%37), drawn(rng, n/2+n/398*abi.TLSMaxContent)
		cases, _ = binary.Append(cases, binary.LittleEndian, []uint32{uint32(len(key)), uint32(len(extra)), uint32(len(text))})
		cases = append(cases, slices.Concat(key, nonce, extra, text)...)
		block, _ := aes.NewCipher(key)
		gcm, _ := cipher.NewGCM(block)
		want = gcm.Seal(want, nonce, text, extra)
	}
	cmd := exec.Command(testprog.Build(t, "testdata/gcm.c", "-O2", "-w", "-fno-strict-aliasing"))
	cmd.Stdin = bytes.NewReader(cases)
	if got, err := cmd.Output(); err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %d bytes that differ from the %d of crypto/cipher, and %v", len(got), len(want), err)
	}
}

func TestFlightsStartWithAHelloThatAPeerAnswers(t *testing.T) {
	for _, version := range UnlikeVersions {
		server := program(t, true, tls.VersionTLS13, tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256)
		server.hear(Flights(version, false)[0])
		if !isHello(server.wire.out, serverHello) || server.err != nil || !isHello(Flights(version, true)[0], serverHello) {
			t.Errorf("%s: the answer is %q, and %v", tls.VersionName(version), server.wire.out, server.err)
		}
	}
}

// program plays one with crypto/tls, and one version and suite.
func program(t *testing.T, isServer bool, version, suite uint16) *session {
	s, config := new(session), Settings{}.config()
	config.Rand, config.MaxVersion, config.CipherSuites, config.SessionTicketsDisabled = nil, version, []uint16{suite}, false
	if s.conn = tls.Client(&s.wire, config); isServer {
		s.conn = tls.Server(&s.wire, config)
	}
	s.resume, s.stop = iter.Pull(s.read)
	t.Cleanup(s.stop)
	s.resume()
	return s
}

// kernel makes calls as the simulated one does.
type kernel struct {
	*Simulated
	call abi.TLSCall
}

func (k *kernel) ask(kind abi.TLSCallKind, text []byte) ([]byte, error) {
	k.call.Kind, k.call.Size = kind, uint32(copy(k.call.Text[:], text))
	err := k.Answer(&k.call)
	return bytes.Clone(k.call.Text[:k.call.Size]), err
}

func (k *kernel) open(records []byte) (plain []byte) {
	for len(records) > 0 {
		size := abi.TLSHeaderSize + int(binary.BigEndian.Uint16(records[3:]))
		if content, _ := k.ask(abi.TLSOpen, records[:size]); k.call.Type == abi.TLSData {
			plain = append(plain, content...)
		}
		records = records[size:]
	}
	return plain
}

func TestRecordsAreThoseOfCryptoTLS(t *testing.T) {
	rng, tried := rand.NewChaCha8([32]byte{}), 0
	for _, suite := range slices.Concat(tls.CipherSuites(), tls.InsecureCipherSuites()) {
		if !slices.Contains(Settings{}.config().CipherSuites, suite.ID) || bytes.Contains([]byte(suite.Name), []byte("ECDSA")) {
			continue
		}
		for _, version := range suite.SupportedVersions {
			tried++
			weAreServer := tried%2 == 0
			k, p := &kernel{Simulated: Simulate(Settings{})}, program(t, !weAreServer, version, suite.ID)
			var heard []byte
			for said := 0; k.call.Used == 0; {
				if heard = append(heard, take(&p.wire.out)...); weAreServer {
					k.call.IsServer = 1
				}
				all, err := k.ask(abi.TLSShake, heard)
				if err != nil || len(all) == said && k.call.Used == 0 {
					t.Fatalf("%s in %x: the handshake stops: %v, %v", suite.Name, version, err, p.err)
				}
				p.hear(all[said:])
				said = len(all)
			}
			for _, size := range []int{1, 11, 16, 100, abi.TLSMaxContent} {
				message := drawn(rng, size)
				k.call.Type = abi.TLSData
				record, _ := k.ask(abi.TLSSeal, message)
				p.hear(record)
				_, _ = p.conn.Write(take(&p.plain))
				if echo := k.open(take(&p.wire.out)); !bytes.Equal(echo, message) {
					t.Fatalf("%s in %x: %d bytes came back as %d others: %v", suite.Name, version, size, len(echo), p.err)
				}
			}
		}
	}
	if tried < 25 {
		t.Errorf("only %d suites were tried", tried)
	}
}

// A covered TLS library would take other edges in each run.
func TestHandshakesRepeat(t *testing.T) {
	hello := program(t, false, tls.VersionTLS13, 0).wire.out
	for _, q := range []question{{}, {heard: string(hello), isServer: true}} {
		first := Simulate(Settings{}).shake(q).said
		for range 8 {
			if again := Simulate(Settings{}).shake(q).said; len(first) == 0 || !bytes.Equal(again, first) {
				t.Fatalf("as the server %v: %x, and then %x", q.isServer, first, again)
			}
		}
	}
}

func TestPlainServersAreToldFromFailures(t *testing.T) {
	hello := Simulate(Settings{}).shake(question{}).said
	for reply, isPlain := range map[string]bool{"": true, "HTTP/1.0 400 Bad Request\r\n": true, string(hello): true, "\x15\x03\x01\x00\x02\x02\x28": false} {
		if err := Simulate(Settings{}).shake(question{heard: reply, isLast: true}).failure; err == nil || errors.Is(err, ErrNoTLS) != isPlain {
			t.Errorf("%.20q: %v", reply, err)
		}
	}
}

// A real socket may join the two, as MySQL's clients send them.
func TestHelloAfterPlainText(t *testing.T) {
	var sent []byte
	l := Layer{Settings: Settings{Use: abi.TLSExplicit}, StandsIn: true, Send: func(data []byte) { sent = data }}
	defer l.Close()
	hello := program(t, false, tls.VersionTLS13, 0).wire.out
	plain := slices.Concat(l.Open(append([]byte("login"), hello[:20]...)), l.Open(hello[20:]))
	if string(plain) != "login" || !l.Begin(false) || !isHello(sent, serverHello) {
		t.Errorf("heard %.20q, and sent %.20q", plain, sent)
	}
}
