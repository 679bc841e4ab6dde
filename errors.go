package retrieve

import (
	"errors"

	"github.com/cambium-retrieve/retrieve/internal/problem"
	"github.com/cambium-retrieve/retrieve/internal/store"
)

// An InputError is a mistake in a policy, a grants file or an argument. Its
// fields are File and Line (where it is in a file), Problem and Remedy. One
// with a File is for the operator, and not for a remote caller.
type InputError = problem.Input

// An UnsupportedError says that there is no valid evidence or governed state to
// answer from. Its Reason field is a fixed code that any caller may be shown;
// its Detail field is for the operator.
type UnsupportedError = problem.Unsupported

var (
	// ErrMismatch says that an index, when read back, did not hold what it had
	// acknowledged, even after a repair and a rebuild.
	ErrMismatch = errors.New("the index does not hold what it acknowledged")
	// ErrDamaged says that the signing key, the journal or the state folder's
	// identity is missing or corrupt. These are never replaced silently.
	ErrDamaged = store.ErrDamaged
	// ErrBusy says that another process kept the state folder locked too long.
	ErrBusy = store.ErrBusy
)
