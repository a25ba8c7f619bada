package attach

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"sync"
	"syscall"
	"time"
)

const (
	readSize = 256 << 10
	// maxRecent is how much input is kept in memory for the ranks that are behind.
	maxRecent = 4 << 20
	// maxLag is how far a rank may fall behind before it holds the others up.
	maxLag = 1 << 30
	// stallAfter is how long the other ranks wait for one that reads nothing, before its input goes to a file.
	stallAfter = time.Second / 2
)

// inputBuffer holds standard input from the slowest rank's offset on, and reads only a little ahead of the
// fastest rank. Input that one attempt has not consumed goes to the next.
type inputBuffer struct {
	start         sync.Once
	offsetChanged chan struct{} // signalled when an offset has changed

	mu            sync.Mutex
	grown         chan struct{}    // closed and replaced when input has been read, or has ended
	offsets       map[uint32]int64 // of the ranks that still take input
	highestOffset int64            // the highest offset that any rank has reached
	recent        []byte           // the input just before end; its bytes never change
	spill         *os.File         // a ring buffer of maxLag bytes, for the input before recent
	end           int64
	ended         bool
	err           error // why it ended
}

// begin registers the ranks of a new attempt or step, and returns the offset from which they read.
func (b *inputBuffer) begin(from io.Reader, ranks []uint32, onBlocked func(rank uint32)) int64 {
	b.start.Do(func() {
		b.offsetChanged, b.grown = make(chan struct{}, 1), make(chan struct{})
		go b.read(from, sync.OnceFunc(func() { _, rank, _ := b.progress(); onBlocked(rank) }))
	})
	b.mu.Lock()
	defer b.mu.Unlock()
	b.offsets = map[uint32]int64{}
	for _, rank := range ranks {
		b.offsets[rank] = b.highestOffset
	}
	b.notify()
	return b.highestOffset
}

func (b *inputBuffer) notify() {
	select {
	case b.offsetChanged <- struct{}{}:
	default:
	}
}

func (b *inputBuffer) advance(rank uint32, offset int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.offsets[rank], b.highestOffset = offset, max(b.highestOffset, offset)
	b.notify()
}

func (b *inputBuffer) removeRank(rank uint32) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.offsets, rank)
	b.notify()
}

// readAt waits for input at an offset, and returns up to maxBytes of it. It sets eof if the input ends at the offset.
func (b *inputBuffer) readAt(ctx context.Context, offset, maxBytes int64) (data []byte, eof bool, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for offset == b.end && !b.ended && ctx.Err() == nil {
		grown := b.grown
		b.mu.Unlock()
		select {
		case <-grown:
		case <-ctx.Done():
		}
		b.mu.Lock()
	}
	switch recentStart := b.end - int64(len(b.recent)); {
	case offset == b.end:
		return nil, b.ended, b.err
	case offset >= recentStart:
		data = b.recent[offset-recentStart:][:min(maxBytes, b.end-offset)]
	default:
		data = make([]byte, min(maxBytes, recentStart-offset, maxLag-offset%maxLag))
		if _, err = b.spill.ReadAt(data, offset%maxLag); err != nil {
			return nil, false, fmt.Errorf("cannot read back standard input: %w", err)
		}
	}
	return data, false, nil
}

// read runs until the input ends or the process does: a read cannot be cancelled.
func (b *inputBuffer) read(from io.Reader, onBlocked func()) {
	buffer := make([]byte, readSize)
	for ended := false; !ended; {
		b.awaitRoom(onBlocked)
		n, err := from.Read(buffer)
		switch {
		case errors.Is(err, syscall.EIO) && terminalOf(from) >= 0:
			time.Sleep(retryPause) // a background process cannot read its terminal; wait for the shell's fg
			err = nil
		case errors.Is(err, io.EOF), errors.Is(err, syscall.EBADF): // nohup leaves stdin open only for writing
			ended, err = true, nil
		case err != nil:
			ended, err = true, fmt.Errorf("cannot read standard input: %w", err)
		}
		b.mu.Lock()
		b.recent, b.end, b.ended, b.err = append(b.recent, buffer[:n]...), b.end+int64(n), ended, err
		close(b.grown)
		b.grown = make(chan struct{})
		b.mu.Unlock()
	}
}

// progress returns the lowest offset and its rank, and whether some rank is about to need more input.
func (b *inputBuffer) progress() (slowest int64, rank uint32, needMore bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	slowest, rank = b.highestOffset, math.MaxUint32
	for other, offset := range b.offsets {
		if offset < slowest || offset == slowest && other < rank {
			slowest, rank = offset, other
		}
		needMore = needMore || b.end-offset <= readSize
	}
	return slowest, rank, needMore
}

// awaitRoom waits until a rank needs more input and it fits in memory. Only this goroutine writes recent and end, so it needs no lock.
func (b *inputBuffer) awaitRoom(onBlocked func()) {
	for lastSlowest, lastProgress := int64(-1), time.Now(); ; {
		slowest, _, needMore := b.progress()
		if slowest != lastSlowest {
			lastSlowest, lastProgress = slowest, time.Now()
		}
		lag := b.end - slowest
		spilled := lag > int64(len(b.recent))
		if !spilled {
			b.keepLast(lag)
		}
		var stalled <-chan time.Time
		switch waited := time.Since(lastProgress); {
		case !needMore:
		case len(b.recent) < maxRecent:
			return
		case (spilled || waited >= stallAfter) && lag <= maxLag && b.spillRecent():
			return
		case waited < stallAfter:
			stalled = time.After(stallAfter - waited)
		default:
			onBlocked()
		}
		select {
		case <-b.offsetChanged:
		case <-stalled:
		}
	}
}

// keepLast drops all but the last n bytes from memory.
func (b *inputBuffer) keepLast(n int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.recent = b.recent[int64(len(b.recent))-n:]
}

// spillRecent moves what is in memory to an unlinked temporary file, and reports whether it could.
func (b *inputBuffer) spillRecent() bool {
	if b.spill == nil {
		file, err := os.CreateTemp("", "xce-input-")
		if err != nil {
			return false
		}
		os.Remove(file.Name())
		b.spill = file
	}
	for data := b.recent; len(data) > 0; {
		at := (b.end - int64(len(data))) % maxLag
		n, err := b.spill.WriteAt(data[:min(int64(len(data)), maxLag-at)], at)
		if data = data[n:]; err != nil {
			return false
		}
	}
	b.keepLast(0)
	return true
}
