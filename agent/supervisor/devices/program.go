package devices

import (
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"

	"xce/agent/supervisor/protocol"
)

// instruction is the kernel's struct bpf_insn.
type instruction struct {
	code      uint8
	registers uint8
	offset    int16
	constant  int32
}

// The BPF registers, r0 to r4. The kernel passes a struct bpf_cgroup_dev_ctx in r1, and reads the verdict from r0.
const (
	regVerdict = iota
	regContext
	regAccess
	regMajor
	regMinor
)

// registers packs two register numbers into a byte, as C's bit fields do.
func registers(destination, source uint8) uint8 {
	if binary.NativeEndian.Uint16([]byte{1, 0}) == 1 {
		return source<<4 | destination
	}
	return destination<<4 | source
}

// compile returns a program that refuses to read or write the devices, and allows all else.
func compile(ranges []protocol.DeviceRange) []instruction {
	load := func(to uint8, offset int16) instruction {
		return instruction{unix.BPF_LDX | unix.BPF_MEM | unix.BPF_W, registers(to, regContext), offset, 0}
	}
	skipIf := func(register, test uint8, value uint32, count int16) instruction {
		return instruction{unix.BPF_JMP | test | unix.BPF_K, registers(register, 0), count, int32(value)}
	}
	setVerdict := func(allowed int32) instruction {
		return instruction{unix.BPF_ALU64 | unix.BPF_MOV | unix.BPF_K, registers(regVerdict, 0), 0, allowed}
	}
	exit := instruction{code: unix.BPF_JMP | unix.BPF_EXIT}

	program := []instruction{
		load(regAccess, 0), load(regMajor, 4), load(regMinor, 8),
		skipIf(regAccess, unix.BPF_JSET, unix.BPF_DEVCG_DEV_BLOCK, 1),
		skipIf(regAccess, unix.BPF_JSET, (unix.BPF_DEVCG_ACC_READ|unix.BPF_DEVCG_ACC_WRITE)<<16, 2),
		setVerdict(1), exit,
	}
	for _, r := range ranges {
		program = append(program,
			skipIf(regMajor, unix.BPF_JNE, r.Major, 4),
			skipIf(regMinor, unix.BPF_JLT, r.FirstMinor, 3),
			skipIf(regMinor, unix.BPF_JGT, r.LastMinor, 2),
			setVerdict(0), exit,
		)
	}
	return append(program, setVerdict(1), exit)
}

// denyByProgram attaches a BPF program to a v2 cgroup. Its ancestors' programs still run, so their denials still apply.
func denyByProgram(cgroup string, ranges []protocol.DeviceRange) error {
	group, err := unix.Open(cgroup, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(group)
	program, err := loadProgram(compile(ranges))
	if err != nil {
		return fmt.Errorf("loading a BPF program: %w", err)
	}
	defer unix.Close(program)
	attach := struct{ target, program, kind, flags uint32 }{uint32(group), uint32(program), unix.BPF_CGROUP_DEVICE, unix.BPF_F_ALLOW_MULTI}
	if _, err := bpf(unix.BPF_PROG_ATTACH, &attach); err != nil {
		return fmt.Errorf("attaching a BPF program: %w", err)
	}
	return nil
}

func loadProgram(program []instruction) (fd int, err error) {
	licence := new(byte) // empty: the program calls no GPL-only helper
	var pinned runtime.Pinner
	defer pinned.Unpin()
	pinned.Pin(&program[0])
	pinned.Pin(licence)
	return bpf(unix.BPF_PROG_LOAD, &struct {
		kind, length     uint32
		program, licence uint64
	}{
		unix.BPF_PROG_TYPE_CGROUP_DEVICE, uint32(len(program)),
		uint64(uintptr(unsafe.Pointer(&program[0]))), uint64(uintptr(unsafe.Pointer(licence))),
	})
}

func bpf[T any](command uintptr, attributes *T) (int, error) {
	for {
		result, _, errno := unix.Syscall(unix.SYS_BPF, command, uintptr(unsafe.Pointer(attributes)), unsafe.Sizeof(*attributes))
		switch {
		case errno == 0:
			return int(result), nil
		case !errors.Is(errno, unix.EAGAIN) && !errors.Is(errno, unix.EINTR): // the verifier gives up at any signal
			return -1, errno
		}
	}
}
