package prepare

import (
	"crypto/tls"
	"slices"
	"strings"

	"spotfuzz/exec"
	"spotfuzz/internal/prepare/audition"
	"spotfuzz/internal/run/tlspeer"
	"spotfuzz/internal/target/input"
)

// addHandshakes gives a campaign with --no-tls seeds for the handshake, since no mutant of plain text comes near a hello.
func (p *preflight) addHandshakes() error {
	d := p.Delivery()
	if isResumed := len(p.seeds) == 0 && len(p.inputs) > 0; d.Peer == nil || p.Program.TLS != exec.TLSOff || isResumed {
		return nil
	}
	opening, found := p.beforeHandshake()
	if !found {
		return nil
	}
	var seeds []audition.Seed
	for _, version := range tlspeer.UnlikeVersions {
		in := input.Input{Parts: slices.Clone(opening)}
		for _, flight := range tlspeer.Flights(version, d.Peer.Socket().Client) {
			in.Parts = append(in.Parts, input.Part{Kind: input.Message, Data: flight})
		}
		seeds = append(seeds, audition.Seed{Name: strings.ReplaceAll(tls.VersionName(version), " ", "-"), Input: d.Form.Cut(in, p.seeding.MaxLen)})
	}
	p.Note("the program speaks TLS, so handshakes of TLS 1.3 and 1.2 are added to the seeds")
	if err := p.generated.write(p.Program, seeds); err != nil {
		return err
	}
	p.seeds = slices.Concat(p.generated.Paths, p.seeds)
	p.inputs = p.seeds
	p.Builds.Cover(p.inputs)
	return nil
}

// beforeHandshake returns the parts after which the program does one: none, or a seed's up to its STARTTLS.
func (p *preflight) beforeHandshake() (_ []input.Part, found bool) {
	if version, failure := tryHandshake(p.Program); version != "" || failure != nil {
		return nil, true
	}
	for _, path := range p.seeds {
		stored, _ := readSeed(path) // other readers name the files that cannot be read
		parts := p.Delivery().Parse(stored).Parts
		if at := slices.IndexFunc(parts, func(part input.Part) bool { return tlspeer.IsRequest(part.Data) }); at >= 0 {
			return parts[:at+1], true
		}
	}
	return nil, false
}
