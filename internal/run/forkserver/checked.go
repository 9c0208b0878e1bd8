package forkserver

import (
	"spotfuzz/exec"
	"spotfuzz/internal/run/heapcheck"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/abi"
)

// chooseBuild applies HeapCheck. The checked build takes the fast one's place
// where there is one; elsewhere the program is launched with the preloaded allocator.
func chooseBuild(p *exec.Program, manifest *target.Manifest, build abi.Build) (abi.Build, error) {
	switch {
	case !p.HeapCheck:
		return build, nil
	case !manifest.Checked:
		return build, heapcheck.Applies(p.Path)
	}
	p.HeapCheck = false
	if build == abi.Fast {
		return abi.Checked, nil
	}
	return build, nil
}

func (s *Server) shareControl(setup *abi.Setup) (err error) {
	if setup.MemoryLimit != 0 {
		setup.MemoryLimit += abi.CheckReserved
	}
	if s.control, err = heapcheck.NewControl(0); err == nil {
		s.options.Control = s.control.File
	}
	return err
}

// Checks reports whether the program is the checked build. The methods below need it to be.
func (s *Server) Checks() bool { return s.control != nil }

// ReadFresh is heapcheck.Control's.
func (s *Server) ReadFresh() bool { return s.control.ReadFresh() }

// Rewatch is heapcheck.Control's.
func (s *Server) Rewatch() { s.control.Rewatch() }

// Spare sets abi.CheckControl's Spared.
func (s *Server) Spare(reads []uint32) { copy(s.control.Spared[:], reads) }

// TakeReport is heapcheck.Control's.
func (s *Server) TakeReport() uint64 { return s.control.TakeReport() }
