package tlspeer

import (
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/subtle"
	"crypto/tls"
	"fmt"
	"hash"
	"slices"
	"strings"

	"spotfuzz/internal/target/abi"
)

// keyLog has the secrets that crypto/tls exports, by their labels, and the client's random bytes.
type keyLog struct {
	secrets map[string][]byte
	random  []byte
}

func (k *keyLog) Write(line []byte) (int, error) {
	var label string
	var secret []byte
	_, err := fmt.Sscanf(string(line), "%s %x %x", &label, &k.random, &secret)
	k.secrets[label] = secret
	return len(line), err
}

// keys derives those of a handshake, of which we have all that each side has sent. They are the client's.
func (k *keyLog) keys(state tls.ConnectionState, fromClient, fromServer []byte) abi.TLSKeys {
	keys, suite := abi.TLSKeys{Version: state.Version, Suite: state.CipherSuite}, suiteOf(state.CipherSuite)
	client, server := &keys.Ours, &keys.Theirs
	if suite.isGCM {
		keys.GCMKeySize = uint32(suite.keySize)
	}
	if state.Version == tls.VersionTLS13 {
		suite.expand(k.secrets["CLIENT_TRAFFIC_SECRET_0"], client)
		suite.expand(k.secrets["SERVER_TRAFFIC_SECRET_0"], server)
		return keys
	}
	const randomAt = 11 // in the first record
	seed := slices.Concat([]byte("key expansion"), fromServer[randomAt:randomAt+len(k.random)], k.random)
	block := suite.keyBlock(state.Version, k.secrets["CLIENT_RANDOM"], seed)
	for _, field := range [][]byte{
		client.MAC[:suite.macSize], server.MAC[:suite.macSize], client.Key[:suite.keySize], server.Key[:suite.keySize], client.IV[:suite.ivSize], server.IV[:suite.ivSize],
	} {
		block = block[copy(field, block):]
	}
	// Each side's Finished was its first record. In 1.0, the end of one is the IV of the next.
	if client.Sequence, server.Sequence = 1, 1; state.Version == tls.VersionTLS10 {
		copy(client.IV[:], fromClient[len(fromClient)-suite.ivSize:])
		copy(server.IV[:], fromServer[len(fromServer)-suite.ivSize:])
	}
	return keys
}

// suite is what the name of a cipher suite says.
type suite struct {
	keySize, ivSize, macSize int
	isGCM, isChaCha, is3DES  bool
	hash, mac                func() hash.Hash
}

func suiteOf(id uint16) suite {
	name := tls.CipherSuiteName(id)
	has := func(word string) bool { return strings.Contains(name, word) }
	s := suite{keySize: 32, isGCM: has("GCM"), isChaCha: has("CHACHA"), is3DES: has("3DES"), hash: sha256.New, mac: sha1.New}
	if has("AES_128") {
		s.keySize = 16
	}
	if has("SHA384") {
		s.hash = sha512.New384
	} else if has("SHA256") {
		s.mac = sha256.New
	}
	switch {
	case s.isGCM:
		s.ivSize = saltSize
	case s.isChaCha:
		s.ivSize = nonceSize
	case s.is3DES:
		s.keySize, s.ivSize, s.macSize = 24, 8, sha1.Size
	default:
		s.ivSize, s.macSize = 16, s.mac().Size()
	}
	return s
}

// expand is section 7.3 of RFC 8446.
func (s suite) expand(secret []byte, to *abi.TLSHalf) {
	for label, field := range map[string][]byte{"tls13 key": to.Key[:s.keySize], "tls13 iv": to.IV[:nonceSize]} {
		derived, _ := hkdf.Expand(s.hash, secret, string([]byte{0, byte(len(field)), byte(len(label))})+label+"\x00", len(field)) // it is short enough
		copy(field, derived)
	}
}

// keyBlock is the PRF of RFC 5246, or before 1.2 that of RFC 2246.
func (s suite) keyBlock(version uint16, secret, seed []byte) []byte {
	size := 2 * (s.macSize + s.keySize + s.ivSize)
	stretch := func(h func() hash.Hash, secret []byte) (block []byte) {
		for link := seed; len(block) < size; {
			link = sum(h, secret, link)
			block = append(block, sum(h, secret, link, seed)...)
		}
		return block[:size]
	}
	if version == tls.VersionTLS12 {
		return stretch(s.hash, secret)
	}
	block := stretch(md5.New, secret[:len(secret)/2])
	subtle.XORBytes(block, block, stretch(sha1.New, secret[len(secret)/2:]))
	return block
}

func sum(h func() hash.Hash, key []byte, parts ...[]byte) []byte {
	mac := hmac.New(h, key)
	mac.Write(slices.Concat(parts...))
	return mac.Sum(nil)
}
