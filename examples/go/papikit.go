package main

// The smallest useful binding: a function that counts events while another runs.

/*
#cgo pkg-config: papikit
#include <papikit.h>
#include <stdlib.h>
*/
import "C"

import (
	"runtime"
	"strings"
	"unsafe"
)

// Error keeps the status as a number, so that the codes of a newer library pass through.
type Error struct {
	Status  int32
	Message string
}

func (e *Error) Error() string {
	return C.GoString(C.papikit_status_name(C.int32_t(e.Status))) + ": " + e.Message
}

// check must run on the thread that made the call, because the message belongs to that thread.
func check(status C.int32_t) error {
	if status == C.PAPIKIT_OK {
		return nil
	}
	return &Error{int32(status), C.GoString(C.papikit_error_message())}
}

// Count calls work, and returns a count for each of the comma-separated events.
// Goroutines that work starts run on other threads, and are not counted.
func Count(events string, work func()) ([]int64, error) {
	// Counters belong to a thread, and Go may move a goroutine to another at any time. The lock
	// holds this goroutine here, and keeps all others off the thread and out of its counts.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	if strings.ContainsRune(events, 0) { // C would see only the part before it.
		return nil, &Error{C.PAPIKIT_EINVAL, "an event's name holds a NUL"}
	}
	names := C.CString(events)
	defer C.free(unsafe.Pointer(names))

	var set C.papikit_set
	if err := check(C.papikit_set_open(names, nil, &set)); err != nil {
		return nil, err
	}
	defer C.papikit_set_destroy(set)

	var size C.uint64_t
	if err := check(C.papikit_set_size(set, &size)); err != nil {
		return nil, err
	}
	counts := make([]int64, size) // Now, or allocating is counted.

	if err := check(C.papikit_set_start(set)); err != nil {
		return nil, err
	}
	work()
	if err := check(C.papikit_set_stop(set, (*C.int64_t)(&counts[0]), size)); err != nil {
		return nil, err
	}
	return counts, nil
}
