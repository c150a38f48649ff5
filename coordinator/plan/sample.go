package plan

import "github.com/p2pmr/p2pmr/coordinator/jobpb"

// sample picks windows at even steps through the input. They depend on nothing but the input
// and the number of partitions, so the ranges come out the same on any cluster.
func (s *splitter) sample(partitions int32) (*jobpb.Split, error) {
	if s.numbers != nil {
		return sampleNumbers(s.numbers.Count, partitions), nil
	}
	if s.cut != jobpb.Cut_CUT_LINES {
		return rawSample(s.in, s.cut, partitions)
	}
	step := sampleStep(s.in, partitions)
	picked := &jobpb.Split{}
	var at int64 // of the next window, within the file at hand
	for f, err := range s.all {
		if err != nil {
			return nil, err
		}
		if at < f.Size {
			layout, err := s.inspect(f)
			if err != nil {
				return nil, err
			}
			file, head := FileOf(f), int64(0)
			for ; at < f.Size; at += step {
				if head += sampleWindow * packRatio; plain(layout) {
					picked.Pieces = append(picked.Pieces, &jobpb.Piece{File: file, Start: at, End: min(at+sampleWindow, f.Size), Plain: true})
				}
			}
			if !plain(layout) { // only its start is within reach
				picked.Pieces = append(picked.Pieces, &jobpb.Piece{File: file, End: f.Size, Head: head})
			}
		}
		at -= f.Size
	}
	return picked, nil
}

// sampledFiles is how many files are read for a sample when none can be cut.
const sampledFiles = 16

// rawSample picks whole files, or windows, at even steps through an input whose format only the
// program knows.
func rawSample(in *Inputs, cut jobpb.Cut, partitions int32) (*jobpb.Split, error) {
	step := sampleStep(in, partitions)
	if cut == jobpb.Cut_CUT_NEVER {
		step = max(in.Bytes/sampledFiles, 1)
	}
	picked := &jobpb.Split{}
	var at int64 // of the next pick, within the file at hand
	for f, err := range in.All() {
		if err != nil {
			return nil, err
		}
		if at < f.Size && cut == jobpb.Cut_CUT_NEVER {
			picked.Pieces = append(picked.Pieces, &jobpb.Piece{File: FileOf(f), End: f.Size})
			at += ceilDiv(f.Size-at, step) * step
		}
		for ; at < f.Size; at += step {
			picked.Pieces = append(picked.Pieces, &jobpb.Piece{File: FileOf(f), Start: at, End: min(at+sampleWindow, f.Size)})
		}
		at -= f.Size
	}
	return picked, nil
}

// sampleStep is the distance from one window to the next.
func sampleStep(in *Inputs, partitions int32) int64 {
	windows := min(max(128, 8*int64(partitions)), maxPieces)
	return max(in.Bytes/windows, sampleWindow)
}
