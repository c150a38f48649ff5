package badgerdir

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// Mend readies a folder for Badger to open. It leaves alone one that is in use, which Badger then refuses.
func Mend(dir string) error {
	return with(dir, os.O_RDONLY, func(folder *os.File) error {
		if unix.Flock(int(folder.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil { // the lock that Badger takes
			return nil
		}
		defer unix.Flock(int(folder.Fd()), unix.LOCK_UN) //nolint:errcheck // Closing lets go too, unless a child is just starting.
		names, err := folder.Readdirnames(0)
		if err != nil {
			return err
		}
		// A log is empty for a moment when it is made and when it is removed. Badger fails to open one.
		names = slices.DeleteFunc(names, func(name string) bool {
			if extension := filepath.Ext(name); extension != keyLog.extension && extension != valueLog.extension {
				return true
			}
			info, err := os.Stat(filepath.Join(dir, name))
			return err == nil && info.Size() == 0 && os.Remove(filepath.Join(dir, name)) == nil
		})
		if last := valueLog.newest(names); last > 0 {
			return retire(dir, last)
		}
		return nil
	})
}

// retire puts an empty value log after the last one. Badger cuts the last off at its first bad
// checksum, taking that for a torn write, so one damaged byte would cost all the values after it.
func retire(dir string, last int) error {
	return with(valueLog.path(dir, last), os.O_RDWR, func(f *os.File) error {
		end, size, err := written(f)
		if err != nil || end <= logHeader {
			return err
		}
		if end += crc32.Size; end < size { // the last checksum may end in zeros
			if err := f.Truncate(end); err != nil {
				return err
			}
		}
		return os.WriteFile(valueLog.path(dir, last+1), make([]byte, logHeader), 0o600)
	})
}

// written returns where the zeros at the end of a file begin, and its size.
func written(f *os.File) (end, size int64, err error) {
	if size, err = f.Seek(0, io.SeekEnd); err != nil {
		return 0, 0, err
	}
	for end < size { // holes need not be read
		data, err := unix.Seek(int(f.Fd()), end, unix.SEEK_DATA)
		if err == unix.ENXIO {
			break
		} else if err == nil {
			end, err = unix.Seek(int(f.Fd()), data, unix.SEEK_HOLE)
		}
		if err != nil {
			end = size
		}
	}
	buffer, zeros := make([]byte, 32<<10), make([]byte, 32<<10)
	for end > 0 {
		piece := buffer[:min(end, int64(len(buffer)))]
		end -= int64(len(piece))
		if _, err := f.ReadAt(piece, end); err != nil {
			return 0, 0, err
		}
		if !bytes.Equal(piece, zeros[:len(piece)]) {
			return end + int64(len(bytes.TrimRight(piece, "\x00"))), size, nil
		}
	}
	return 0, size, nil
}

// rewriting is what Badger logs, with the number of a value log, before it moves that log's values.
const rewriting = "Rewriting fid: %d"

// Salvage is to be given Badger's messages of level info, by a database whose values have checksums
// of their own. Badger moves a log's values up to the first bad checksum, and then removes the log.
// So Salvage makes Badger's checksums agree with whatever the log now holds.
func Salvage(dir, format string, args []any) error {
	if format != rewriting {
		return nil
	}
	number, _ := args[0].(uint32)
	return with(valueLog.path(dir, int(number)), os.O_RDWR, func(f *os.File) error {
		size, err := f.Seek(0, io.SeekEnd)
		log, entry := bufio.NewReader(io.NewSectionReader(f, logHeader, size)), []byte(nil)
		for at := int64(logHeader); err == nil; at += int64(len(entry)) {
			head, _ := log.Peek(2 + 3*binary.MaxVarintLen64) // the last entry may be shorter
			length := entryLength(head)
			if length == 0 || length > size-at {
				break
			}
			entry = slices.Grow(entry[:0], int(length))[:length]
			if _, err = io.ReadFull(log, entry); err != nil {
				break
			}
			body, stored := entry[:length-crc32.Size], entry[length-crc32.Size:]
			if sum := crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli)); sum != binary.BigEndian.Uint32(stored) {
				_, err = f.WriteAt(binary.BigEndian.AppendUint32(nil, sum), at+int64(len(body)))
			}
		}
		return err
	})
}

// entryLength returns the length of the entry that head starts, or 0 if it starts none:
//
//	| flags 2 | key's length | value's length | expiry | key, with a version of 8 | value | CRC-32C 4 |
func entryLength(head []byte) int64 {
	var numbers [3]uint64
	at := 2
	for i := range numbers {
		number, n := binary.Uvarint(head[min(at, len(head)):])
		if n <= 0 || number > 1<<30 {
			return 0
		}
		numbers[i], at = number, at+n
	}
	if numbers[0] <= 8 {
		return 0
	}
	return int64(at) + int64(numbers[0]+numbers[1]) + crc32.Size
}
