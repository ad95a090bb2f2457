// Package s3 reads a job's input from an S3 server, and writes its output there.
//
// It runs only in the user's own command, so credentials reach no node, worker or guest.
package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/retry"
)

const scheme = "s3://"

// IsURL reports whether a path is one of S3's.
func IsURL(path string) bool { return strings.HasPrefix(path, scheme) }

func split(url string) (bucket, key string) {
	bucket, key, _ = strings.Cut(strings.TrimPrefix(url, scheme), "/")
	return bucket, key
}

// A Store is a server, and the credentials for it.
type Store struct {
	core      *minio.Core
	anonymous bool
}

// FromEnvironment finds the server and the credentials as the AWS tools do, in variables
// or in ~/.aws/credentials. Without any it reads public buckets.
func FromEnvironment() (*Store, error) {
	address := cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com")
	endpoint, err := url.Parse(address)
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || strings.Trim(endpoint.Path, "/") != "" {
		return nil, errors.New("AWS_ENDPOINT_URL must be a server's address, such as https://s3.example.org:9000")
	}
	keys := credentials.NewChainCredentials([]credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}})
	core, err := minio.NewCore(endpoint.Host, &minio.Options{
		Creds: keys, Secure: endpoint.Scheme == "https", Region: cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")),
	})
	if err != nil {
		return nil, err
	}
	found, _ := keys.GetWithContext(nil) // a chain has no errors
	return &Store{core, found.AccessKeyID == ""}, nil
}

// explain names the object, and the likely cause of a refusal.
func (s *Store) explain(url string, err error) error {
	switch status := minio.ToErrorResponse(err).StatusCode; {
	case err == nil:
		return nil
	case status == http.StatusPreconditionFailed:
		err = errors.New("the object changed while the job was running")
	case status == http.StatusForbidden && s.anonymous:
		err = fmt.Errorf("%w (set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE)", err)
	}
	return fmt.Errorf("%s: %w", url, err)
}

// below returns the objects whose keys start with prefix, from all pages.
func (s *Store) below(ctx context.Context, bucket, prefix string) (objects []minio.ObjectInfo, _ error) {
	for object := range s.core.ListObjectsIter(ctx, bucket, minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
		if object.Err != nil {
			return nil, object.Err
		}
		objects = append(objects, object)
	}
	return objects, ctx.Err()
}

// List returns the objects that a key, a folder or a glob names, by the rules of input.List.
func (s *Store) List(ctx context.Context, pattern string) (files []input.File, _ error) {
	bucket, key := split(pattern)
	objects, err := s.match(ctx, bucket, key)
	for _, o := range objects {
		if url := scheme + bucket + "/" + o.Key; o.Size > 0 {
			files = append(files, input.File{Name: url, Path: url, Size: o.Size, ModTime: o.LastModified.Truncate(time.Second).UnixNano(), ETag: cmp.Or(o.ETag, anyETag)})
		}
	}
	if err != nil {
		return nil, fmt.Errorf("input %w", s.explain(pattern, err))
	}
	return files, nil
}

const anyETag = "*"

func (s *Store) match(ctx context.Context, bucket, key string) ([]minio.ObjectInfo, error) {
	if key != "" && !strings.HasSuffix(key, "/") {
		// A folder's marker is empty. Whatever else went wrong, the listing will say.
		if object, err := s.core.StatObject(ctx, bucket, key, minio.StatObjectOptions{}); err == nil && object.Size > 0 {
			return []minio.ObjectInfo{object}, nil
		}
	}
	base, glob := key, "**"
	objects, err := s.below(ctx, bucket, folder(base))
	if err == nil && len(objects) == 0 && input.IsGlob(key) {
		base, glob = doublestar.SplitPattern(key)
		objects, err = s.below(ctx, bucket, folder(base)+glob[:max(strings.IndexAny(glob, `*?[{\`), 0)])
	}
	exists := len(objects) > 0 && glob == "**" || key == ""
	objects = slices.DeleteFunc(objects, func(o minio.ObjectInfo) bool {
		return strings.HasSuffix(o.Key, "/") || !input.Selects(glob, strings.TrimLeft(strings.TrimPrefix(o.Key, folder(base)), "/"))
	})
	if err == nil && !exists && len(objects) == 0 {
		if _, err := s.core.StatObject(ctx, bucket, key, minio.StatObjectOptions{}); err != nil { // or it is empty
			return nil, errors.New("no object matches")
		}
	}
	slices.SortFunc(objects, func(a, b minio.ObjectInfo) int { return input.WalkOrder(a.Key, b.Key) })
	return objects, err
}

func folder(key string) string {
	if key == "" || key == "." {
		return ""
	}
	return strings.TrimSuffix(key, "/") + "/"
}

// bodyPatience is for answers that break off. The library repeats requests that get none.
const bodyPatience = 30 * time.Second

// fetch fills p from an offset in f, which must not have changed.
func (s *Store) fetch(ctx context.Context, f input.File, p []byte, offset int64) error {
	bucket, key := split(f.Path)
	return s.explain(f.Name, retry.For(ctx, bodyPatience, func() (again bool, _ error) {
		var options minio.GetObjectOptions
		err := options.SetRange(offset, offset+int64(len(p))-1)
		if f.ETag != anyETag {
			err = cmp.Or(err, options.SetMatchETag(f.ETag))
		}
		if err != nil {
			return false, err
		}
		ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
		defer cancel()
		body, _, _, err := s.core.GetObject(ctx, bucket, key, options)
		if err != nil {
			return false, err
		}
		defer body.Close()
		n, err := io.ReadFull(body, p)
		p, offset = p[n:], offset+int64(n)
		return true, err
	}))
}
