package launch

import (
	"os"
	"sync"
)

// silentPipe is never written to or closed, like a terminal at which nobody types.
var silentPipe = sync.OnceValues(func() (ends [2]*os.File, err error) {
	ends[0], ends[1], err = os.Pipe()
	return ends, err
})
