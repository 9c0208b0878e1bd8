package formats

import (
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"math/big"
	"net"
	"strings"
)

// certificate is for an RSA key that nobody has. It is signed with Ed25519, whose signatures do not vary.
func certificate() string {
	name := func(common string) pkix.Name {
		return pkix.Name{Country: []string{"GB"}, Organization: []string{"Zoé"}, Locality: []string{"Pier"}, CommonName: common}
	}
	template := &x509.Certificate{
		SerialNumber: big.NewInt(stamp), Subject: name("ferry.invalid"), NotBefore: date, NotAfter: date.AddDate(40, 0, 0),
		KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		BasicConstraintsValid: true, IsCA: true, MaxPathLen: 1, SubjectKeyId: []byte(noise(20, 1)),
		DNSNames: []string{"*.ferry.invalid"}, EmailAddresses: []string{"zoe@ferry.invalid"}, IPAddresses: []net.IP{{127, 0, 0, 1}, net.IPv6loopback},
		PermittedDNSDomains: []string{"invalid"}, Policies: []x509.OID{must(x509.ParseOID("2.23.140.1.2.1"))},
		CRLDistributionPoints: []string{"urn:ferry:crl"}, OCSPServer: []string{"urn:ferry:ocsp"},
	}
	issuer := &x509.Certificate{Subject: name("Root"), SubjectKeyId: []byte(noise(20, 2))}
	key := &rsa.PublicKey{N: new(big.Int).SetBytes([]byte("\xc1" + noise(254, 3) + "\x01")), E: 65537}
	return string(must(x509.CreateCertificate(strings.NewReader(""), template, issuer, key, ed25519.NewKeyFromSeed([]byte(noise(ed25519.SeedSize, 4))))))
}

func certificatePEM() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte(certificate())}))
}
