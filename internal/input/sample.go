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
func Sample(files []File, size int64, shelf Shelf) (Split, error) {
	if slices.ContainsFunc(files, File.compressed) {
		size = max(size, minCompressedSample)
	}
	starts, window := sampleWindows(TextSize(files), size)
	var sample Split
	var fileStart, fileEnd int64
	for _, f := range files {
		fileStart, fileEnd = fileEnd, fileEnd+f.textSize()
		n, _ := slices.BinarySearch(starts, fileEnd)
		if n == 0 {
			continue
		}
		splittable, err := f.splittable(shelf)
		if err != nil {
			return nil, err
		}
		if splittable {
			for _, start := range starts[:n] {
				// A window in a small file moves back to take in its first line.
				start = max(0, min(start, fileEnd-window)-fileStart)
				sample = append(sample, Piece{File: f, Start: start, End: start + window})
			}
		} else {
			// Its share of size is more than its windows if its text was underrated.
			sample = append(sample, Piece{File: f, End: int64(n) * (size/maxPieces + 1)})
		}
		starts = starts[n:]
	}
	return sample, nil
}

// sampleWindows puts one window at a random place in each equal stride of the
// text, so that no period in the data can hide from them.
func sampleWindows(textSize, sampleSize int64) (starts []int64, window int64) {
	stride := textSize/maxPieces + 1
	window = min(sampleSize/maxPieces+1, stride)
	random := rand.New(rand.NewPCG(1, 1))
	for at := int64(0); at < textSize; at += stride {
		starts = append(starts, at+random.Int64N(stride-window+1))
	}
	return starts, window
}
