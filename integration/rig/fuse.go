package rig

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// The operations of the FUSE protocol, from linux/fuse.h.
const (
	fuseLookup      = 1
	fuseForget      = 2
	fuseGetattr     = 3
	fuseSetattr     = 4
	fuseReadlink    = 5
	fuseOpen        = 14
	fuseRead        = 15
	fuseWrite       = 16
	fuseRelease     = 18
	fuseFsync       = 20
	fuseFlush       = 25
	fuseInit        = 26
	fuseOpendir     = 27
	fuseReleasedir  = 29
	fuseAccess      = 34
	fuseCreate      = 35
	fuseInterrupt   = 36
	fuseBatchForget = 42

	fuseBigWrites      = 1 << 5
	fuseParallelDirops = 1 << 18
	fuseSetSize        = 1 << 3
	fuseMaxWrite       = 128 << 10
)

type fuseHeader struct {
	Length, Op    uint32
	Unique, Node  uint64
	UID, GID, PID uint32
	_             uint32
}

type fuseAttr struct {
	Node, Size                  uint64
	_                           [44]byte // blocks and times
	Mode, Links, UID, GID, _, _ uint32
	_                           uint32
}

// fuseExport answers the kernel's requests from a local folder. It lets no name
// or attribute be cached, so every use of a path needs the server.
type fuseExport struct {
	paths []string // of node 1, which is the root, and so on
}

// answer returns the reply to a request, or nil if it takes none.
func (e *fuseExport) answer(request []byte) []byte {
	var header fuseHeader
	size, err := binary.Decode(request, binary.NativeEndian, &header)
	if err != nil || header.Op == fuseForget || header.Op == fuseBatchForget || header.Op == fuseInterrupt {
		return nil
	}
	body, err := e.perform(header, request[size:])
	errno, failed := errors.AsType[unix.Errno](err)
	if failed {
		body = nil
	}
	return pack(uint32(16+len(body)), -int32(errno), header.Unique, body)
}

func (e *fuseExport) perform(header fuseHeader, in []byte) ([]byte, error) {
	u32, u64 := binary.NativeEndian.Uint32, binary.NativeEndian.Uint64
	if header.Op == fuseInit {
		return pack([]uint32{7, 28, u32(in[8:]), fuseBigWrites | fuseParallelDirops, 0, fuseMaxWrite}, [40]byte{}), nil
	}
	path := e.paths[max(header.Node, 1)-1]
	child := func(name []byte) string { return filepath.Join(path, string(name[:bytes.IndexByte(name, 0)])) }
	switch header.Op {
	case fuseLookup:
		return e.entry(child(in))
	case fuseSetattr:
		if u32(in)&fuseSetSize != 0 {
			if err := unix.Truncate(path, int64(u64(in[16:]))); err != nil {
				return nil, err
			}
		}
		fallthrough
	case fuseGetattr:
		attr, err := e.attr(path)
		return pack([16]byte{}, attr), err
	case fuseReadlink:
		target, err := os.Readlink(path)
		return []byte(target), err
	case fuseCreate:
		path = child(in[16:])
		fd, err := unix.Open(path, unix.O_CREAT|unix.O_RDWR, u32(in[4:]))
		if err != nil {
			return nil, err
		}
		owned := unix.Fchown(fd, int(header.UID), int(header.GID))
		entry, err := e.entry(path)
		return pack(entry, uint64(fd), uint64(0)), errors.Join(owned, err)
	case fuseOpen, fuseOpendir:
		fd, err := unix.Open(path, int(u32(in))&unix.O_ACCMODE, 0)
		return pack(uint64(fd), uint64(0)), err
	case fuseRead:
		data := make([]byte, u32(in[16:]))
		n, err := unix.Pread(int(u64(in)), data, int64(u64(in[8:])))
		return data[:max(n, 0)], err
	case fuseWrite:
		n, err := unix.Pwrite(int(u64(in)), in[40:], int64(u64(in[8:])))
		return pack(uint32(n), uint32(0)), err
	case fuseRelease, fuseReleasedir:
		return nil, unix.Close(int(u64(in)))
	case fuseFlush, fuseFsync, fuseAccess: // after ENOSYS the kernel would stop asking, and these would never hang
		return nil, nil
	}
	return nil, unix.ENOSYS
}

func (e *fuseExport) entry(path string) ([]byte, error) {
	attr, err := e.attr(path)
	return pack(attr.Node, [32]byte{}, attr), err
}

func (e *fuseExport) attr(path string) (fuseAttr, error) {
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); err != nil {
		return fuseAttr{}, err
	}
	if !slices.Contains(e.paths, path) {
		e.paths = append(e.paths, path)
	}
	node := uint64(slices.Index(e.paths, path) + 1)
	return fuseAttr{Node: node, Size: uint64(stat.Size), Mode: stat.Mode, Links: 1, UID: stat.Uid, GID: stat.Gid}, nil
}

func pack(fields ...any) (packed []byte) {
	for _, field := range fields {
		packed, _ = binary.Append(packed, binary.NativeEndian, field) // all are of fixed size
	}
	return packed
}
