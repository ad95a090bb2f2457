package main

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"io/fs"
	"os"
	"path"
	"time"
)

// writeArchive packs files into a .tar.gz, in the folder top. Unlike [tar.Writer.AddFS],
// it records nothing of who built them or when.
func writeArchive(name, top string, files fs.FS, modified time.Time) error {
	f, err := os.Create(name)
	if err != nil {
		return err
	}
	zipped := gzip.NewWriter(f)
	archive := tar.NewWriter(zipped)
	err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		header := tar.Header{Name: path.Join(top, name), Mode: 0o755, ModTime: modified}
		if entry.IsDir() {
			header.Name += "/"
			return archive.WriteHeader(&header)
		}
		info, statErr := entry.Info()
		data, readErr := fs.ReadFile(files, name)
		if err := errors.Join(statErr, readErr); err != nil {
			return err
		}
		header.Mode, header.Size = int64(info.Mode().Perm()), int64(len(data))
		if err := archive.WriteHeader(&header); err != nil {
			return err
		}
		_, err = archive.Write(data)
		return err
	})
	return errors.Join(err, archive.Close(), zipped.Close(), f.Close())
}
