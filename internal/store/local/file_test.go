package local

import (
	"testing"

	"go.etcd.io/bbolt"

	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/internal/store/storetest"
	"github.com/thump/thump/internal/testenv"
)

func openFile(t *testing.T, dir string) *File {
	f := storetest.Must(OpenFile(dir, storetest.Quiet))
	t.Cleanup(f.Close)
	return f
}

func writeFile(t *testing.T, format string) (dir string) {
	dir = t.TempDir()
	db := storetest.Must(bbolt.Open(dir+"/thump.db", 0o600, nil))
	defer db.Close()
	testenv.Require(t, db.Update(func(tx *bbolt.Tx) error {
		for name, pairs := range map[string]map[string]string{
			"meta":    {"format": format, "epoch": "77"},
			"records": {"thing:a": storetest.StoredThing},
			"index":   {"colour:red\x00a": ""},
			"counts":  {"colour:red": "1"},
		} {
			bucket := storetest.Must(tx.CreateBucket([]byte(name)))
			for key, value := range pairs {
				testenv.Require(t, bucket.Put([]byte(key), []byte(value)))
			}
		}
		return nil
	}))
	return dir
}

func TestAFileOfFormatOneOpensAndANewerOneIsRefused(t *testing.T) {
	f := openFile(t, writeFile(t, "1"))
	storetest.WantStoredThing(t, f)
	before := storetest.Must(f.Format(t.Context()))
	testenv.Require(t, f.RaiseFormat(t.Context()))
	if after := storetest.Must(f.Format(t.Context())); before != 1 || after != store.Format {
		t.Errorf("the file had format %d, and was raised to %d", before, after)
	}
	_, err := OpenFile(writeFile(t, "3"), storetest.Quiet)
	storetest.WantNewer(t, err, "has format 3")
}
