package tlspeer

import (
	"cmp"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"math/big"
	"net"
	"sync"
	"time"
)

// certificate is the user's, or else our own.
func (s Settings) certificate() (*tls.Certificate, error) {
	if s.cert == "" {
		return ownCertificate()
	}
	pair, err := tls.LoadX509KeyPair(s.cert, cmp.Or(s.key, s.cert))
	if err != nil {
		return nil, fmt.Errorf("cannot use --tls-cert and --tls-key, which take PEM files with no password: %w", err)
	}
	return &pair, nil
}

// HasCertificate reports whether the user has given one.
func (s Settings) HasCertificate() bool { return s.cert != "" }

// PEM is our chain of certificates, and then the key.
func (s Settings) PEM() (text []byte, _ error) {
	pair, err := s.certificate()
	if err != nil {
		return nil, err
	}
	for _, der := range pair.Certificate {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
	}
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	return append(text, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), err
}

// ownCertificate is for loopback, signs itself, and is the same everywhere. Its key is RSA, which all clients take.
var ownCertificate = sync.OnceValues(func() (*tls.Certificate, error) {
	// These are the first primes after 3·2^1022 and 7·2^1021.
	plus := func(n *big.Int, more int64) *big.Int { return new(big.Int).Add(n, big.NewInt(more)) }
	p, q := plus(new(big.Int).Lsh(big.NewInt(3), 1022), 1037), plus(new(big.Int).Lsh(big.NewInt(7), 1021), 309)
	key := &rsa.PrivateKey{PublicKey: rsa.PublicKey{N: new(big.Int).Mul(p, q), E: 65537}, Primes: []*big.Int{p, q}}
	key.D = new(big.Int).ModInverse(big.NewInt(int64(key.E)), new(big.Int).Mul(plus(p, -1), plus(q, -1)))
	key.Precompute()
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: ServerName},
		NotBefore: time.Unix(0, 0), NotAfter: time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC),
		DNSNames: []string{ServerName}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
	}
	der, err := x509.CreateCertificate(sameBytes{}, template, template, key.Public(), key)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
})
