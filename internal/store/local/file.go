package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/thump/thump/internal/run"
	"github.com/thump/thump/internal/store"
)

// The buckets of thump.db. Numbers are written in decimal.
var (
	metaBucket    = []byte("meta")    // format and epoch
	recordsBucket = []byte("records") // key → value
	indexBucket   = []byte("index")   // index, a zero byte, member → nothing
	countsBucket  = []byte("counts")  // index → its number of members
)

// A File is the durable [store.Records] of a single node. A swap returns once it is on disk.
type File struct {
	store.Records
	db     *bbolt.DB
	outage run.Outage
}

// OpenFile opens or makes thump.db in dir, and keeps other processes out until Close. The file may
// have an older format: migrate it before anything else uses it.
func OpenFile(dir string, log *slog.Logger) (*File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the data directory (--data-dir): %w", err)
	}
	path := filepath.Join(dir, "thump.db")
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Second, NoFreelistSync: true, FreelistType: bbolt.FreelistMapType})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("the data directory %s is in use by another process; stop that one, or give another --data-dir", dir)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open %s: %w", path, err)
	}
	f := &File{db: db, outage: run.Outage{Log: log, Down: "the data directory is down", Back: "the data directory is back", Settle: run.Timers.OutageSettle}}
	epoch, err := f.prepare()
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	f.Records = newRecords(f, epoch, log)
	return f, nil
}

// prepare has to write only to a new file, so that a node also starts on a full disk.
func (f *File) prepare() (epoch uint64, err error) {
	var found uint64
	err = f.db.View(func(tx *bbolt.Tx) error {
		if meta := tx.Bucket(metaBucket); meta != nil {
			found, epoch = getNumber(meta, "format"), getNumber(meta, "epoch")
		}
		return nil
	})
	switch {
	case err != nil:
		return 0, err
	case found == 0:
		return f.create()
	case found > store.Format:
		return 0, store.NewerFormat(f.db.Path(), found)
	}
	return epoch, nil
}

func (f *File) create() (epoch uint64, err error) {
	epoch = store.NewTag()
	return epoch, f.db.Update(func(tx *bbolt.Tx) error {
		for _, name := range [][]byte{metaBucket, recordsBucket, indexBucket, countsBucket} {
			if _, err := tx.CreateBucket(name); err != nil {
				return fmt.Errorf("%s is damaged or not Thump's: %w", f.db.Path(), err)
			}
		}
		return errors.Join(putFormat(tx), putNumber(tx.Bucket(metaBucket), "epoch", epoch))
	})
}

func putFormat(tx *bbolt.Tx) error { return putNumber(tx.Bucket(metaBucket), "format", store.Format) }

// Format implements [store.Migratable].
func (f *File) Format(context.Context) (format int, err error) {
	err = f.db.View(func(tx *bbolt.Tx) error {
		format = int(getNumber(tx.Bucket(metaBucket), "format"))
		return nil
	})
	return format, err
}

// RaiseFormat implements [store.Migratable].
func (f *File) RaiseFormat(context.Context) error { return f.db.Update(putFormat) }

// Close releases the file.
func (f *File) Close() { _ = f.db.Close() }

// Down reports whether writes have been failing, which has a log line of its own.
func (f *File) Down() bool { return f.outage.Ongoing() }

func (f *File) view(read func(txn)) error {
	return f.db.View(func(tx *bbolt.Tx) error {
		read(newBoltTxn(tx))
		return nil
	})
}

func (f *File) update(write func(txn) error) error {
	err := f.db.Update(func(tx *bbolt.Tx) error { return write(newBoltTxn(tx)) })
	if err != nil {
		err = fmt.Errorf("cannot write to the data directory: %w", err)
	}
	f.outage.Note(err)
	return err
}

type boltTxn struct{ records, index, counts *bbolt.Bucket }

func newBoltTxn(tx *bbolt.Tx) boltTxn {
	return boltTxn{tx.Bucket(recordsBucket), tx.Bucket(indexBucket), tx.Bucket(countsBucket)}
}

func (s boltTxn) get(key string) string  { return string(s.records.Get([]byte(key))) }
func (s boltTxn) count(index string) int { return int(getNumber(s.counts, index)) }

func indexKey(index, member string) []byte { return []byte(index + "\x00" + member) }

func (s boltTxn) apply(op store.Op) error {
	switch op.Kind {
	case store.OpPut:
		return s.records.Put([]byte(op.Key), []byte(op.Value))
	case store.OpDelete:
		return s.records.Delete([]byte(op.Key))
	}
	key := indexKey(op.Key, op.Value)
	found, _ := s.index.Cursor().Seek(key)
	switch present := bytes.Equal(found, key); {
	case op.Kind == store.OpIndex && !present:
		return errors.Join(s.index.Put(key, nil), putNumber(s.counts, op.Key, getNumber(s.counts, op.Key)+1))
	case op.Kind == store.OpUnindex && present:
		return errors.Join(s.index.Delete(key), putNumber(s.counts, op.Key, getNumber(s.counts, op.Key)-1))
	}
	return nil
}

func (s boltTxn) scan(index, after string, limit int) (members []string) {
	prefix, cursor := indexKey(index, ""), s.index.Cursor()
	for key, _ := cursor.Seek(indexKey(index, after+"\x00")); bytes.HasPrefix(key, prefix) && len(members) < limit; key, _ = cursor.Next() {
		members = append(members, string(key[len(prefix):]))
	}
	return members
}

// getNumber reads a key that is absent as zero.
func getNumber(b *bbolt.Bucket, key string) uint64 {
	number, _ := strconv.ParseUint(string(b.Get([]byte(key))), 10, 64)
	return number
}

func putNumber(b *bbolt.Bucket, key string, number uint64) error {
	if number == 0 {
		return b.Delete([]byte(key))
	}
	return b.Put([]byte(key), strconv.AppendUint(nil, number, 10))
}
