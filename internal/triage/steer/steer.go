// Package steer holds a small static program that gives a run what a bug needs, with no spotfuzz. See c/steer.c.
package steer

import (
	_ "embed"
	"errors"
	"os"
	"sync"
	"syscall"

	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target/abi"
)

//go:generate go run spotfuzz/internal/dev/cbuild agent steer.elf c/steer.c -s

// Program is its file.
//
//go:embed steer.elf
var Program []byte

// Name is what that is called, and TableName the file with an abi.Steering that it reads.
const Name, TableName = "steer", "calls"

const programFD, tableFD = abi.SteeringFD + 1, abi.SteeringFD + 2

var programFile = sync.OnceValues(func() (*os.File, error) { return launch.SealedFile(Name, Program) })

// Wrap makes options start a guest under the Program, with the words that follow its table. Report must
// be called after the run. It returns the signals that abi.SteeringFD got, and fails if the guest was not steered.
func Wrap(o *launch.Options, table []byte, words []string) (report func() ([]syscall.Signal, error), err error) {
	if o.Files[programFD], err = programFile(); err != nil {
		return nil, err
	}
	file, err := launch.SealedFile(TableName, table)
	if err != nil {
		return nil, err
	}
	told, err := launch.NewCapture()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	o.Files[tableFD], o.Files[abi.SteeringFD] = file, told.File
	o.Wrapper = append([]string{launch.DescriptorPath(programFD), launch.DescriptorPath(tableFD)}, words...)
	return func() (signals []syscall.Signal, _ error) {
		defer file.Close()
		data := told.Finish()
		if len(data) == 0 || data[0] != 0 {
			return nil, errors.New("QEMU cannot be traced here, or is of an unknown kind")
		}
		for _, signal := range data[1:] {
			signals = append(signals, syscall.Signal(signal))
		}
		return signals, nil
	}, nil
}
