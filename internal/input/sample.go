package input

import (
	"math/rand/v2"
	"slices"
)

// minCompressedSample is the sample size when some input is compressed. Such a
// file can be sampled only from its start, so it takes more to be fair.
const minCompressedSample = 64 << 20

// Sample returns a split of about size bytes that is spread evenly over files.
// The same files always give the same sample.
func (f Format) Sample(files []File, size int64, shelf Shelf) Split {
	if slices.ContainsFunc(files, File.compressed) {
		size = max(size, minCompressedSample)
	}
	starts, window := sampleWindows(TextSize(files), size)
	var sample Split
	var fileStart, fileEnd int64
	for _, file := range files {
		fileStart, fileEnd = fileEnd, fileEnd+file.textSize()
		n, _ := slices.BinarySearch(starts, fileEnd)
		if n == 0 {
			continue
		}
		if f.splittable(file, shelf) {
			for _, start := range starts[:n] {
				// A window in a small file moves back to take in its first line.
				start = max(0, min(start, fileEnd-window)-fileStart)
				sample = append(sample, Piece{File: file, Start: start, End: start + window})
			}
		} else {
			// Its share of size is more than its windows if its text was underrated.
			sample = append(sample, Piece{File: file, End: int64(n) * (size/MaxPieces + 1)})
		}
		starts = starts[n:]
	}
	return sample
}

// StartsAnywhere reports whether a record of any of files can be found from any
// offset, which Sample relies on.
func (f Format) StartsAnywhere(files []File) bool {
	return !slices.ContainsFunc(files, func(file File) bool { return f.kindOf(file) == CSV })
}

// SampleStarts is Sample for any format: it takes the starts of some of the pieces.
func SampleStarts(splits []Split, size int64) (sample Split) {
	pieces := slices.Concat(splits...)
	n := min(len(pieces), MaxPieces)
	for i := range n {
		p := pieces[i*len(pieces)/n]
		if window := size/int64(n) + 1; p.Whole || p.Start+window < p.End {
			p.End, p.Whole = p.Start+window, false
		}
		sample = append(sample, p)
	}
	return sample
}

// sampleWindows puts one window at a random place in each equal stride of the
// text, so that no period in the data can hide from them.
func sampleWindows(textSize, sampleSize int64) (starts []int64, window int64) {
	stride := textSize/MaxPieces + 1
	window = min(sampleSize/MaxPieces+1, stride)
	random := rand.New(rand.NewPCG(1, 1))
	for at := int64(0); at < textSize; at += stride {
		starts = append(starts, at+random.Int64N(stride-window+1))
	}
	return starts, window
}
