package replay

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"testing"

	"xce/fsm/model"
)

// Old and new controllers apply one log while a cluster is upgraded, so they must come to
// the same state. Each recording is of the first release's simulation, under faults. Its
// digest is of that release's records after every eighth entry, and after the last.
func TestLogsOfTheFirstReleaseReplayAsTheyDid(t *testing.T) {
	const dir = "testdata/format1/"
	digests, err := os.ReadFile(dir + "digests.txt")
	check(t, err)
	for line := range strings.Lines(string(digests)) {
		path, want, _ := strings.Cut(dir+strings.TrimSpace(line), " ")
		recording, err := Open(path)
		check(t, err)
		view, hash := recording.Start.Fork(), sha256.New()
		encoder := model.Encoding().NewEncoder(hash)
		for i, entry := range recording.Entries {
			if view.Apply(entry.Index, entry.Time, entry.Commands); i%8 == 7 || i == len(recording.Entries)-1 {
				for record := range view.Records() {
					check(t, encoder.Encode(&record))
				}
			}
		}
		if fmt.Sprintf("%x", hash.Sum(nil)) != want {
			t.Errorf("%s leads to other states; take a changed transition only from its State.Format on", path)
		} else if _, err := recording.Verify(); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}
