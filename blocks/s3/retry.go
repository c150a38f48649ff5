package s3

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/p2pmr/p2pmr/dht/delay"
)

const (
	tries      = 6
	firstPause = 100 * time.Millisecond
	// requestTime ends a request that hangs, so that it is made again.
	requestTime = 5 * time.Minute
)

var (
	// ErrUnavailable marks a failure that outlasted the retries, but may yet pass.
	ErrUnavailable = errors.New("the object store does not answer")
	// ErrChanged says that an object is no longer the one that was looked up.
	ErrChanged = errors.New("was replaced or removed while it was in use; start again")

	errCondition = errors.New("a condition of the request does not hold")
	errNoUpload  = errors.New("its upload was aborted by someone else; start again")
)

// passing are the codes that ask for another try, although their status blames the request.
var passing = []string{"RequestTimeout", "BadDigest", "IncompleteBody", "OperationAborted", "ConditionalRequestConflict", "Throttling"}

// try repeats a request about p, with growing pauses, for as long as its failure may pass.
func (s *Store) try(ctx context.Context, p place, request func(context.Context) error) error {
	for n := 0; ; n++ {
		limited, cancel := context.WithTimeout(ctx, requestTime)
		err := request(limited)
		if cancel(); err == nil {
			return nil
		}
		pause := firstPause << n
		if err = s.explain(p, err); !errors.Is(err, ErrUnavailable) || n == tries-1 || !delay.For(ctx, pause/2+rand.N(pause)) {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return err
		}
	}
}

// explain words an error. It leaves out the server's own message, which may quote the request's
// key ID and token.
func (s *Store) explain(p place, err error) error {
	answer, answered := errors.AsType[minio.ErrorResponse](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch status, code := answer.StatusCode, answer.Code; {
	case untrusted || errors.Is(err, http.ErrSchemeMismatch):
		return fmt.Errorf("%s cannot be reached securely: %w; check s3-endpoint, or name its authority in SSL_CERT_FILE", p, err)
	case !answered:
		return fmt.Errorf("%w for %s (%v); check s3-endpoint and the network", ErrUnavailable, p, err) //nolint:errorlint // An EOF of the connection must not pass for that of a file.
	case code == minio.NoSuchBucket:
		return fmt.Errorf("there is no bucket %s at %s; make it, or check its name", p.bucket, s.core.EndpointURL().Host)
	case code == minio.NoSuchUpload:
		return fmt.Errorf("%s: %w", p, errNoUpload)
	case status == http.StatusNotFound:
		return missing(p)
	case status == http.StatusPreconditionFailed:
		return fmt.Errorf("%s: %w", p, errCondition)
	case status == http.StatusForbidden || status == http.StatusUnauthorized || code == "ExpiredToken" || code == "InvalidToken":
		defer s.credentials.Expire() // the file may have new ones by the next request
		if have, _ := s.credentials.GetWithContext(s.core.CredContext()); have.AccessKeyID == "" {
			return fmt.Errorf("%s needs credentials, and none were found; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or check ~/.aws/credentials and AWS_PROFILE", p)
		}
		return fmt.Errorf("access to %s was refused (%.40s); check the credentials, what they allow, s3-region and the clock", p, code)
	case code == minio.EntityTooLarge:
		return fmt.Errorf("%s is larger than the store allows; divide it", p)
	case status >= 500 && status != http.StatusNotImplemented, status == http.StatusOK, status == http.StatusTooManyRequests,
		status == http.StatusRequestTimeout, slices.Contains(passing, code):
		return fmt.Errorf("%w for %s (status %d); try again later", ErrUnavailable, p, status)
	default:
		return fmt.Errorf("the request for %s was refused (status %d, %.40s); check s3-endpoint, s3-region and s3-path-style", p, status, code)
	}
}

type missing place

func (m missing) Error() string { return place(m).String() + " does not exist" }
func (missing) Unwrap() error   { return fs.ErrNotExist }
