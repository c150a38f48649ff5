package api

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"iter"
	"math"

	"github.com/p2pmr/p2pmr/blocks/format"
	"github.com/p2pmr/p2pmr/blocks/format/seqfile"
)

// Copy writes all of a file to w.
func (f *Files) Copy(ctx context.Context, w io.Writer, info FileInfo) error {
	return f.CopyRange(ctx, w, info, 0, info.Size)
}

// CopyRange writes length bytes of a file from offset to w, or as many as there are.
func (f *Files) CopyRange(ctx context.Context, w io.Writer, info FileInfo, offset, length int64) error {
	file, err := f.OpenInfo(ctx, info)
	if err != nil {
		return err
	}
	return errors.Join(copyAll(w, io.NewSectionReader(file.file, offset, length), min(length, info.Size)), file.Close())
}

// Join writes files to w, each followed by after.
func (f *Files) Join(ctx context.Context, w io.Writer, files []FileInfo, after string) error {
	for _, err := range f.CopyEach(ctx, w, files, 0, math.MaxInt64) {
		if err == nil && after != "" {
			_, err = io.WriteString(w, after)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Text writes a file to w as a job would read it: unpacked if it is compressed, and as lines of
// key, tab and value if it is a SequenceFile.
func (f *Files) Text(ctx context.Context, w io.Writer, info FileInfo) error {
	file, err := f.OpenInfo(ctx, info)
	if err != nil {
		return err
	}
	defer file.Close()
	return WriteText(w, info.Path, file.SectionReader)
}

// WriteText is Files.Text for a file from anywhere.
func WriteText(w io.Writer, path string, file *io.SectionReader) error {
	head := make([]byte, 4)
	n, err := file.ReadAt(head, 0)
	if err != nil && err != io.EOF { //nolint:errorlint // A wrapped EOF is a failure, not the end.
		return err
	}
	if seqfile.Is(head[:n]) {
		records, err := seqfile.NewReader(path, file, file.Size(), 0, file.Size())
		if err != nil {
			return err
		}
		return records.WriteText(w)
	}
	text, err := format.Unpack(path, file)
	if err != nil {
		return err
	}
	return copyAll(w, text, copyBuffer)
}

// ChecksumAlgorithm is what Checksum computes.
const ChecksumAlgorithm = "SHA-256"

// Checksum reads a file and returns the hash of its bytes, which is the same however it is stored.
func (f *Files) Checksum(ctx context.Context, info FileInfo) ([]byte, error) {
	hash := sha256.New()
	if err := f.Copy(ctx, hash, info); err != nil {
		return nil, err
	}
	return hash.Sum(nil), nil
}

// Summary counts a file, or a folder and all that is below it.
type Summary struct {
	Folders int64 `json:"folders"`
	Files   int64 `json:"files"`
	Size    int64 `json:"size"`
	// Stored is the sum of each file's size times its replicas.
	Stored int64 `json:"stored"`
}

// Summarize walks a tree and counts it.
func (f *Files) Summarize(ctx context.Context, top FileInfo) (Summary, error) {
	return SummaryOf(f.Tree(ctx, top))
}

// SummaryOf counts files and folders.
func SummaryOf(tree iter.Seq2[FileInfo, error]) (sum Summary, _ error) {
	for info, err := range tree {
		switch {
		case err != nil:
			return Summary{}, err
		case info.Dir:
			sum.Folders++
		default:
			sum.Files++
			sum.Size += info.Size
			sum.Stored += info.Size * int64(info.Replicas)
		}
	}
	return sum, nil
}
