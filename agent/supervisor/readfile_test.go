package supervisor

import (
	"errors"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"xce/agent/api"
	"xce/agent/internode"
	"xce/agent/supervisor/client"
	"xce/fsm/model"
)

func TestReadFile(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	check(t, errors.Join(os.WriteFile(dir+"/big", make([]byte, api.MaxChunk+5), 0o600), unix.Mkfifo(dir+"/fifo", 0o600)))
	for _, c := range []struct {
		path   string
		offset int64
		size   int
		kind   model.Kind
	}{
		{dir + "/big", 0, api.MaxChunk, ""},
		{dir + "/big", api.MaxChunk, 5, ""},
		{dir + "/big", 2 * api.MaxChunk, 0, ""},
		{dir + "/big", -1, 0, model.Invalid},
		{os.DevNull, 0, 0, ""},
		{dir + "/none", 0, 0, model.NotFound},
		{dir + "/fifo", 0, 0, model.Invalid},
		{dir, 0, 0, model.Invalid},
		{"/proc/self/maps", 0, 0, model.Forbidden},
		{"/proc/self/exe", 0, 0, model.Forbidden},
	} {
		data, err := client.ReadFile(t.Context(), internode.FileRequest{Path: c.path, Offset: c.offset, UID: uint32(os.Getuid()), GID: uint32(os.Getgid())})
		if len(data) != c.size || model.KindOf(err) != c.kind {
			t.Errorf("%s at %d: %d bytes, %v", c.path, c.offset, len(data), err)
		}
	}
}
