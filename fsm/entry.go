package fsm

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"xce/fsm/model"
	"xce/fsm/state"
)

// Format is the newest format that this build can read and write.
const Format = model.NewestFormat

// framingVersion is the version of the framing of entries and snapshots. They do not carry Format, because older followers would then
// refuse every entry of the first leader to be upgraded.
const framingVersion uint8 = 1

// Errors for stored data that cannot be used. Each message is meant to follow the name of the data.
var (
	ErrDamaged = errors.New("is damaged")
	ErrNewer   = errors.New("was written by a newer xce")
)

// An entry is laid out as
//
//	version  1 byte, framingVersion
//	checksum 4 bytes, CRC-32C of what follows
//	time     8 bytes
//	commands each a byte for its kind, then CBOR
const (
	checksumAt = 1
	timeAt     = checksumAt + 4
	commandsAt = timeAt + 8
)

// Entry is one element of the log: commands that are applied in order, at one time.
type Entry struct {
	Time     model.Time
	Commands []state.Command
}

// Encode returns the entry as it is stored.
func (e Entry) Encode() ([]byte, error) {
	commands := make([][]byte, len(e.Commands))
	for i, command := range e.Commands {
		var err error
		if commands[i], err = EncodeCommand(command); err != nil {
			return nil, err
		}
	}
	return AssembleEntry(e.Time, commands), nil
}

// EncodeCommand encodes one command for Seal, so that the slow encoding can be done before the entry is assembled.
func EncodeCommand(command state.Command) ([]byte, error) {
	body, err := model.Encoding().Marshal(command)
	if err != nil {
		return nil, err
	}
	return append([]byte{state.KindOf(command)}, body...), nil
}

// AssembleEntry joins encoded commands into an entry, with its header and checksum.
func AssembleEntry(now model.Time, commands [][]byte) []byte {
	size := commandsAt
	for _, command := range commands {
		size += len(command)
	}
	data := make([]byte, commandsAt, size)
	for _, command := range commands {
		data = append(data, command...)
	}
	data[0] = framingVersion
	binary.BigEndian.PutUint64(data[timeAt:], uint64(now))
	binary.BigEndian.PutUint32(data[checksumAt:], checksum(data[timeAt:]))
	return data
}

// CheckEntry checks an entry's format and checksum, without decoding it.
func CheckEntry(data []byte) error {
	if len(data) < commandsAt {
		return fmt.Errorf("%w (it is cut short)", ErrDamaged)
	}
	if err := CheckFormat(data[0], framingVersion); err != nil {
		return err
	}
	if binary.BigEndian.Uint32(data[checksumAt:]) != checksum(data[timeAt:]) {
		return fmt.Errorf("%w (its checksum is wrong)", ErrDamaged)
	}
	return nil
}

// DecodeEntry reads what Encode wrote. Its error is ErrDamaged or ErrNewer.
func DecodeEntry(data []byte) (Entry, error) {
	if err := CheckEntry(data); err != nil {
		return Entry{}, err
	}
	entry := Entry{Time: model.Time(binary.BigEndian.Uint64(data[timeAt:]))}
	for rest := data[commandsAt:]; len(rest) > 0; {
		command, after, err := DecodeCommand(rest)
		if err != nil {
			// The checksum is right, so the data is not damaged: a newer version wrote it.
			return Entry{}, fmt.Errorf("%w (%w)", ErrNewer, err)
		}
		entry.Commands, rest = append(entry.Commands, command), after
	}
	return entry, nil
}

// DecodeCommand reads the encoded command that data begins with.
func DecodeCommand(data []byte) (command state.Command, rest []byte, err error) {
	if command = state.NewCommand(data[0]); command == nil {
		return nil, nil, fmt.Errorf("unknown command %d", data[0])
	}
	rest, err = model.Decoding().UnmarshalFirst(data[1:], command)
	return command, rest, err
}

// CheckFormat checks the version byte of some stored data against the newest that this build reads.
func CheckFormat(format, newest uint8) error {
	switch {
	case format == 0:
		return fmt.Errorf("%w (it has no format)", ErrDamaged)
	case format > newest:
		return fmt.Errorf("%w (format %d; this one reads up to %d)", ErrNewer, format, newest)
	}
	return nil
}

func checksum(data []byte) uint32 {
	return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) // the table is made once
}
