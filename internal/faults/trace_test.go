//go:build linux

package faults

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// killAtWrite runs cmd, and kills it as it enters its nth system call that changes
// or flushes the state folder. strace can inject a signal too, but it counts calls
// by thread, and a goroutine does not keep to one.
func (w *world) killAtWrite(cmd *exec.Cmd, n int) (killed bool) {
	runtime.LockOSThread() // the tracer is a thread
	defer runtime.UnlockOSThread()
	cmd.SysProcAttr = &syscall.SysProcAttr{Ptrace: true, Setpgid: true}
	if err := cmd.Start(); errors.Is(err, unix.EPERM) {
		w.Skip("this process may not trace its child:", err)
	} else {
		w.ok(err)
	}
	defer func() { _ = cmd.Wait() }() // it has been reaped below
	pid := cmd.Process.Pid
	var status unix.WaitStatus
	_, err := unix.Wait4(pid, &status, 0, nil)
	w.ok(err, unix.PtraceSetOptions(pid, unix.PTRACE_O_TRACECLONE|unix.PTRACE_O_TRACESYSGOOD|unix.PTRACE_O_EXITKILL), unix.PtraceSyscall(pid, 0))
	for {
		thread, err := unix.Wait4(-pid, &status, unix.WALL, nil)
		w.ok(err)
		if !status.Stopped() {
			if thread != pid {
				continue
			}
			if n > 0 && status != 0 {
				w.Fatalf("the child failed with status %#x", status)
			}
			return n <= 0
		}
		signal := status.StopSignal()
		if signal == unix.SIGTRAP|0x80 && w.entersWrite(thread) {
			if n--; n == 0 {
				w.ok(cmd.Process.Kill())
			}
		}
		if signal&^0x80 == unix.SIGTRAP || signal == unix.SIGSTOP { // the tracer's own
			signal = 0
		}
		_ = unix.PtraceSyscall(thread, int(signal)) // fails only once the thread is dying
	}
}

func (w *world) entersWrite(thread int) bool {
	var call struct { // struct ptrace_syscall_info
		op     uint8
		_      [23]byte
		number uint64
		args   [6]uint64
	}
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GET_SYSCALL_INFO, uintptr(thread), unsafe.Sizeof(call), uintptr(unsafe.Pointer(&call)), 0, 0)
	if errno != 0 || call.op != unix.PTRACE_SYSCALL_INFO_ENTRY {
		return false
	}
	switch call.number {
	case unix.SYS_WRITE, unix.SYS_PWRITE64, unix.SYS_FTRUNCATE, unix.SYS_FSYNC, unix.SYS_FDATASYNC:
		file, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", thread, call.args[0]))
		return strings.HasPrefix(file, w.state)
	case unix.SYS_OPENAT:
		return call.args[2]&unix.O_CREAT != 0
	case unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2, unix.SYS_LINKAT, unix.SYS_UNLINKAT, unix.SYS_MKDIRAT:
		return true
	}
	return false
}
