package storage

import (
	"context"
	"errors"
	"io"

	"github.com/p2pmr/p2pmr/api/query/storage/parquet"
	"github.com/p2pmr/p2pmr/blocks/format"
	"github.com/p2pmr/p2pmr/blocks/fsys"
)

const (
	// surveyedFiles is how many footers are read.
	surveyedFiles = 16
	// sampleBytes is how much text is read to learn the length of its lines.
	sampleBytes = 32 << 10
	// packRatio and columnBytes are guesses: what compression gains, and what a field takes.
	packRatio   = 4
	columnBytes = 8
)

// Survey estimates how many rows the files of a part hold. It reads little, and runs no code of the user's.
// Content that is not fit is left for the scan to report.
func Survey(ctx context.Context, files fsys.FS, t *Table, part *Part, listed []fsys.Info) (float64, error) {
	var size int64
	var largest fsys.Info
	for _, file := range listed {
		if size += file.Size; file.Size > largest.Size {
			largest = file
		}
	}
	f := t.FormatOf(part)
	rows := float64(size) / float64(columnBytes*max(len(t.Columns), 1))
	if size == 0 || plugins[f.Serde].Read != nil {
		return rows, nil
	} else if f.Serde == Parquet {
		return surveyFooters(ctx, files, listed, size)
	}
	err := peek(ctx, files, largest, func(file io.ReaderAt) error {
		each, err := rowBytes(file, largest, f)
		if each > 0 {
			rows = float64(size) / each
		}
		return err
	})
	return rows, err
}

func surveyFooters(ctx context.Context, files fsys.FS, listed []fsys.Info, size int64) (float64, error) {
	var rows, covered int64
	for i := 0; i < len(listed); i += (len(listed) + surveyedFiles - 1) / surveyedFiles {
		info := listed[i]
		err := peek(ctx, files, info, func(file io.ReaderAt) error {
			n, err := parquet.CountRows(file, info.Path, info.Size)
			if err == nil {
				rows, covered = rows+n, covered+info.Size
			}
			return err
		})
		if err != nil {
			return 0, err
		}
	}
	return float64(rows) * (float64(size) / float64(max(covered, 1))), nil
}

func peek(ctx context.Context, files fsys.FS, info fsys.Info, look func(io.ReaderAt) error) error {
	file, err := files.Open(ctx, info)
	if err != nil {
		return err
	}
	err = look(file)
	if _, unfit := errors.AsType[*format.DataError](err); unfit {
		err = nil
	}
	return errors.Join(err, file.Close())
}

// rowBytes returns how much of a file a row takes, or 0 if that is not known.
func rowBytes(file io.ReaderAt, info fsys.Info, f Format) (float64, error) {
	var reader format.Reader
	if f.Sequence {
		reader.Format.Kind = format.Seq
	}
	layout, err := reader.Format.Inspect(info.Path, file, info.Size)
	if err != nil {
		return 0, err
	}
	var rows, bytes float64
	span := format.Range{Path: info.Path, Size: info.Size, End: min(info.Size, sampleBytes), Head: sampleBytes}
	err = reader.Read(file, span, func(r *format.Record) error {
		rows, bytes = rows+1, bytes+float64(len(r.Value)+1)
		return nil
	})
	if layout.Codec != nil {
		bytes /= packRatio
	}
	return bytes / max(rows, 1), err
}
