package store

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/thump/thump/internal/work"
)

// The buckets of thump.db. Numbers are written in decimal.
var (
	metaBucket    = []byte("meta")    // format and epoch
	recordsBucket = []byte("records") // key → value
	indexBucket   = []byte("index")   // index, a zero byte, member → nothing
	countsBucket  = []byte("counts")  // index → its number of members
)

// A File is the durable [Records] of a single node. A swap returns once it is on disk.
type File struct {
	Records
	db     *bbolt.DB
	outage work.Outage
}

// OpenFile opens or makes thump.db in dir, and keeps other processes out until Close.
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
	epoch, err := prepare(db)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	f := &File{db: db, outage: work.Outage{Log: log, Name: "the data directory", Calm: 5 * time.Second}}
	f.Records = newEmbedded(f, epoch)
	return f, nil
}

// prepare writes only to a new file, so that a node also starts on a full disk.
func prepare(db *bbolt.DB) (epoch uint64, err error) {
	var found uint64
	err = db.View(func(tx *bbolt.Tx) error {
		if meta := tx.Bucket(metaBucket); meta != nil {
			found, epoch = getNumber(meta, "format"), getNumber(meta, "epoch")
		}
		return nil
	})
	if err != nil || found == format {
		return epoch, err
	}
	if found != 0 {
		return 0, errNewer(db.Path(), found)
	}
	epoch = newTag()
	return epoch, db.Update(func(tx *bbolt.Tx) error {
		for _, name := range [][]byte{metaBucket, recordsBucket, indexBucket, countsBucket} {
			if _, err := tx.CreateBucket(name); err != nil {
				return fmt.Errorf("%s is damaged or not Thump's: %w", db.Path(), err)
			}
		}
		meta := tx.Bucket(metaBucket)
		return errors.Join(putNumber(meta, "format", format), putNumber(meta, "epoch", epoch))
	})
}

// Close releases the file.
func (f *File) Close() { _ = f.db.Close() }

func (f *File) view(read func(shelf)) error {
	return f.db.View(func(tx *bbolt.Tx) error {
		read(newBoltShelf(tx))
		return nil
	})
}

func (f *File) update(write func(shelf) error) error {
	err := f.db.Update(func(tx *bbolt.Tx) error { return write(newBoltShelf(tx)) })
	if err != nil {
		err = fmt.Errorf("cannot write to the data directory: %w", err)
	}
	f.outage.Note(err)
	return err
}

type boltShelf struct{ records, index, counts *bbolt.Bucket }

func newBoltShelf(tx *bbolt.Tx) boltShelf {
	return boltShelf{tx.Bucket(recordsBucket), tx.Bucket(indexBucket), tx.Bucket(countsBucket)}
}

func (s boltShelf) get(key string) string  { return string(s.records.Get([]byte(key))) }
func (s boltShelf) count(index string) int { return int(getNumber(s.counts, index)) }

func indexKey(index, member string) []byte { return []byte(index + "\x00" + member) }

func (s boltShelf) apply(op Op) error {
	switch op.kind {
	case opPut:
		return s.records.Put([]byte(op.key), []byte(op.value))
	case opDelete:
		return s.records.Delete([]byte(op.key))
	}
	key := indexKey(op.key, op.value)
	found, _ := s.index.Cursor().Seek(key)
	switch present := bytes.Equal(found, key); {
	case op.kind == opIndex && !present:
		return errors.Join(s.index.Put(key, nil), putNumber(s.counts, op.key, getNumber(s.counts, op.key)+1))
	case op.kind == opUnindex && present:
		return errors.Join(s.index.Delete(key), putNumber(s.counts, op.key, getNumber(s.counts, op.key)-1))
	}
	return nil
}

func (s boltShelf) scan(index, after string, limit int) (members []string) {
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
