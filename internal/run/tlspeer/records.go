package tlspeer

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/des"
	"crypto/subtle"
	"crypto/tls"
	"encoding/binary"
	"slices"

	"golang.org/x/crypto/chacha20poly1305"

	"spotfuzz/internal/target/abi"
)

// Before 1.3, GCM's nonce is a salt, and then bytes that each record has after its header.
const (
	nonceSize = 12
	saltSize  = 4
)

// protector seals and opens the records of one key. What changes with each is in an abi.TLSHalf.
type protector struct {
	suite
	version uint16
	aead    cipher.AEAD  // or nil
	block   cipher.Block // for CBC
}

// The sizes of the keys are right, so nothing fails here.
func newProtector(version, id uint16, key []byte) *protector {
	p := &protector{suite: suiteOf(id), version: version}
	switch key = key[:p.keySize]; {
	case p.isChaCha:
		p.aead, _ = chacha20poly1305.New(key)
	case p.is3DES:
		p.block, _ = des.NewTripleDESCipher(key)
	default:
		p.block, _ = aes.NewCipher(key)
	}
	if p.isGCM {
		p.aead, _ = cipher.NewGCM(p.block)
	}
	return p
}

func (p *protector) header(kind byte, size int) []byte {
	return binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16([]byte{kind}, min(p.version, tls.VersionTLS12)), uint16(size))
}

func (p *protector) record(kind byte, body []byte) []byte {
	return append(p.header(kind, len(body)), body...)
}

// next returns a record's number, and its nonce if it has one.
func next(half *abi.TLSHalf) (sequence, nonce []byte) {
	sequence, nonce = binary.BigEndian.AppendUint64(nil, half.Sequence), bytes.Clone(half.IV[:nonceSize])
	subtle.XORBytes(nonce[saltSize:], nonce[saltSize:], sequence)
	half.Sequence++
	return sequence, nonce
}

func (p *protector) seal(half *abi.TLSHalf, kind byte, content []byte) []byte {
	sequence, nonce := next(half)
	vouched := append(sequence, p.header(kind, len(content))...)
	switch {
	case p.version == tls.VersionTLS13:
		header := p.header(abi.TLSData, len(content)+1+p.aead.Overhead())
		return p.record(abi.TLSData, p.aead.Seal(nil, nonce, slices.Concat(content, []byte{kind}), header))
	case p.isGCM:
		return p.record(kind, p.aead.Seal(bytes.Clone(nonce[saltSize:]), nonce, content, vouched))
	case p.isChaCha:
		return p.record(kind, p.aead.Seal(nil, nonce, content, vouched))
	}
	padding := p.ivSize - (len(content)+p.macSize)%p.ivSize
	body := slices.Concat(p.explicitIV(), content, sum(p.mac, half.MAC[:p.macSize], vouched, content), bytes.Repeat([]byte{byte(padding - 1)}, padding))
	cipher.NewCBCEncrypter(p.block, half.IV[:p.ivSize]).CryptBlocks(body, body)
	copy(half.IV[:], body[len(body)-p.ivSize:])
	return p.record(kind, body)
}

// explicitIV is a block that a record starts with from 1.1 on. It comes out as any IV would, so records are chained as in 1.0.
func (p *protector) explicitIV() []byte {
	if p.version == tls.VersionTLS10 {
		return nil
	}
	return make([]byte, p.ivSize)
}

// open returns the type 0 for a bad record.
func (p *protector) open(half *abi.TLSHalf, record []byte) (kind byte, content []byte) {
	const tagSize = 16
	if len(record) < abi.TLSHeaderSize+tagSize {
		return 0, nil
	}
	sequence, nonce := next(half)
	kind, vouched, body := record[0], record[:abi.TLSHeaderSize], record[abi.TLSHeaderSize:]
	if p.aead == nil {
		return p.openBlocks(half, kind, body)
	}
	if p.version != tls.VersionTLS13 {
		if p.isGCM {
			body = body[copy(nonce[saltSize:], body):]
		}
		vouched = append(sequence, p.header(kind, len(body)-tagSize)...)
	}
	content, err := p.aead.Open(nil, nonce, body, vouched)
	if err == nil && p.version != tls.VersionTLS13 {
		return kind, content
	}
	if content = bytes.TrimRight(content, "\x00"); len(content) == 0 {
		return 0, nil
	}
	return content[len(content)-1], content[:len(content)-1]
}

func (p *protector) openBlocks(half *abi.TLSHalf, kind byte, body []byte) (byte, []byte) {
	if len(body)%p.ivSize != 0 {
		return 0, nil
	}
	plain := make([]byte, len(body))
	cipher.NewCBCDecrypter(p.block, half.IV[:p.ivSize]).CryptBlocks(plain, body)
	copy(half.IV[:], body[len(body)-p.ivSize:])
	start, end := len(p.explicitIV()), len(plain)-1-int(plain[len(plain)-1])-p.macSize
	if start > end {
		return 0, nil
	}
	return kind, plain[start:end]
}
