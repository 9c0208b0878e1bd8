// Package usage tells a mistake on the command line from a failure, since their exit statuses differ.
package usage

import (
	"errors"
	"fmt"
)

// mistake marks an error as the command line's.
type mistake struct{ error }

// Wrap marks err, unless it is nil.
func Wrap(err error) error {
	if err == nil {
		return nil
	}
	return mistake{err}
}

// Errorf is fmt.Errorf for a mistake on the command line.
func Errorf(format string, args ...any) error { return mistake{fmt.Errorf(format, args...)} }

// Is reports whether err is a mistake on the command line.
func Is(err error) bool { return errors.As(err, new(mistake)) }
