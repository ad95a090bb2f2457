package s3

import (
	"cmp"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"

	"github.com/motley/motley/internal/output"
)

const chunkSize, maxChunks, parallelChunks = 16 << 20, 10_000, 8

// An Output is the folder that a job's result is to become.
type Output struct {
	store          *Store
	url            string
	bucket, prefix string
	overwrite      bool
}

// NewOutput checks that url is free, or an earlier job's output that may be replaced.
func (s *Store) NewOutput(ctx context.Context, url string, overwrite bool) (*Output, error) {
	bucket, key := split(url)
	o := &Output{s, url, bucket, folder(key), overwrite}
	_, err := o.replaced(ctx)
	return o, o.explain(err)
}

func (o *Output) explain(err error) error {
	if err != nil {
		return fmt.Errorf("output %w", o.store.explain(o.url, err))
	}
	return nil
}

// replaced returns the keys of the earlier output, if there is one.
func (o *Output) replaced(ctx context.Context) (keys []string, _ error) {
	objects, err := o.store.below(ctx, o.bucket, o.prefix)
	for _, object := range objects {
		if !strings.HasSuffix(object.Key, "/") {
			keys = append(keys, object.Key)
		}
	}
	if err != nil || keys == nil {
		return nil, err
	}
	return keys, output.CheckReplace(slices.Contains(keys, o.prefix+output.SuccessMark), o.overwrite)
}

// An upload is invisible until it is completed.
type upload struct {
	key, id string
	chunks  []minio.CompletePart
}

// Commit publishes local files as the parts. S3 has no rename, so every part is first
// uploaded without being completed, and the mark of success comes last.
func (o *Output) Commit(ctx context.Context, paths []string, extension string) error {
	uploads := make([]upload, len(paths))
	for i := range uploads {
		uploads[i].key = o.prefix + output.PartName(i, len(paths)) + extension
	}
	err := o.send(ctx, paths, uploads)
	// Stopping now would leave neither the old output nor the new.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Minute)
	defer cancel()
	if err == nil {
		err = o.publish(ctx, uploads)
	}
	if err != nil {
		// A server that cannot be told keeps them until its own rules drop them.
		_ = each(uploads, func(u upload) error {
			if u.id == "" {
				return nil
			}
			return o.store.core.AbortMultipartUpload(ctx, o.bucket, u.key, u.id)
		})
	}
	return o.explain(err)
}

func each[T any](items []T, do func(T) error) error {
	var group errgroup.Group
	group.SetLimit(parallelChunks)
	for _, item := range items {
		group.Go(func() error { return do(item) })
	}
	return group.Wait()
}

func (o *Output) send(ctx context.Context, paths []string, uploads []upload) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelChunks)
	for i, path := range paths {
		u := &uploads[i]
		info, err := os.Stat(path)
		if err == nil {
			u.id, err = o.store.core.NewMultipartUpload(ctx, o.bucket, u.key, minio.PutObjectOptions{})
		}
		if err != nil {
			return cmp.Or(group.Wait(), err)
		}
		size := max(chunkSize, info.Size()/maxChunks+1)
		u.chunks = make([]minio.CompletePart, max((info.Size()+size-1)/size, 1))
		for n := range u.chunks {
			offset := int64(n) * size
			group.Go(func() error { return o.sendChunk(ctx, u, n, path, offset, min(size, info.Size()-offset)) })
		}
	}
	return group.Wait()
}

func (o *Output) sendChunk(ctx context.Context, u *upload, n int, path string, offset, size int64) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	checksum := md5.New() // the one that every server checks
	if _, err := io.Copy(checksum, io.NewSectionReader(f, offset, size)); err != nil {
		return err
	}
	options := minio.PutObjectPartOptions{Md5Base64: base64.StdEncoding.EncodeToString(checksum.Sum(nil)), DisableContentSha256: true}
	sent, err := o.store.core.PutObjectPart(ctx, o.bucket, u.key, u.id, n+1, io.NewSectionReader(f, offset, size), size, options)
	u.chunks[n] = minio.CompletePart{PartNumber: n + 1, ETag: sent.ETag}
	return err
}

func (o *Output) publish(ctx context.Context, uploads []upload) error {
	stale, err := o.replaced(ctx) // again, since the job may have been long
	if err != nil {
		return err
	}
	core, mark := o.store.core, o.prefix+output.SuccessMark
	remove := func(key string) error { return core.RemoveObject(ctx, o.bucket, key, minio.RemoveObjectOptions{}) }
	if stale != nil {
		if err := remove(mark); err != nil {
			return err
		}
	}
	kept := map[string]bool{mark: true}
	for _, u := range uploads {
		kept[u.key] = true
	}
	err = each(uploads, func(u upload) error {
		_, err := core.CompleteMultipartUpload(ctx, o.bucket, u.key, u.id, u.chunks, minio.PutObjectOptions{})
		return err
	})
	if err == nil {
		err = each(slices.DeleteFunc(stale, func(key string) bool { return kept[key] }), remove)
	}
	if err == nil {
		_, err = core.Client.PutObject(ctx, o.bucket, mark, strings.NewReader(""), 0, minio.PutObjectOptions{DisableContentSha256: true})
	}
	if err != nil {
		return errors.Join(err, errors.New("some parts may be there without "+output.SuccessMark+"; delete them before you try again"))
	}
	return nil
}
