// Package sockfilter builds classic BPF programs, with which the kernel drops what would wake netup for nothing.
package sockfilter

import (
	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/slices"
)

// Test compares Value with what Load leaves in the accumulator. Loads read in network order.
type Test struct {
	Load   []unix.SockFilter
	Jump   uint16
	Value  uint32
	negate bool
}

func load(size uint16, offset uint32) []unix.SockFilter {
	return []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_ABS | size, K: offset}}
}

// Equal holds if the field at offset has that value.
func Equal(size uint16, offset, value uint32) Test {
	return Test{Load: load(size, offset), Jump: unix.BPF_JEQ, Value: value}
}

// Above holds if the field at offset is greater than value.
func Above(size uint16, offset, value uint32) Test {
	return Test{Load: load(size, offset), Jump: unix.BPF_JGT, Value: value}
}

// AnyBit holds if the field at offset has a bit of mask.
func AnyBit(size uint16, offset, mask uint32) Test {
	return Test{Load: load(size, offset), Jump: unix.BPF_JSET, Value: mask}
}

// Not holds if t does not.
func Not(t Test) Test {
	t.negate = !t.negate
	return t
}

// Program is a list of rules, of which the first that holds decides. The last must have no tests.
type Program []unix.SockFilter

// Rule adds a rule that passes that many bytes if all the tests hold. Zero drops the packet.
func (p *Program) Rule(pass uint32, tests ...Test) {
	code := []unix.SockFilter{{Code: unix.BPF_RET, K: pass}}
	for _, t := range slices.Backward(tests) {
		jump := unix.SockFilter{Code: unix.BPF_JMP | t.Jump, K: t.Value, Jf: uint8(len(code))}
		if t.negate {
			jump.Jt, jump.Jf = jump.Jf, 0
		}
		code = slices.Concat(t.Load, []unix.SockFilter{jump}, code)
	}
	*p = append(*p, code...)
}

// AnyOf adds a rule that passes that many bytes if the word at offset has one of the values.
// It loads the word once, since a load takes the most of the memory that the kernel allows a filter.
func (p *Program) AnyOf(pass, offset uint32, values []uint32) {
	*p = append(*p, load(unix.BPF_W, offset)...)
	for _, value := range values {
		p.Rule(pass, Test{Jump: unix.BPF_JEQ, Value: value})
	}
}

// Attach replaces a socket's filter.
func (p Program) Attach(fd int) error {
	return unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &unix.SockFprog{Len: uint16(len(p)), Filter: &p[0]})
}
