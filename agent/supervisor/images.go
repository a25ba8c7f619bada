package supervisor

import (
	"sync"
	"time"

	"xce/agent/supervisor/protocol"
	"xce/fsm/model"
)

// keepImages is how long a pulled image stays on a host after its last task.
const keepImages = 24 * time.Hour

// images has the folders that tasks in containers share. Each belongs to one user, whose processes alone look into it.
type images struct {
	mu      sync.Mutex
	folders map[imageKey]*imageFolder
}

// imageKey names a user's pulled image, or else a step.
type imageKey struct {
	uid   uint32
	image string

	run  model.RunID
	step uint32
}

type imageFolder struct {
	*folder
	scratch *scratch
	key     imageKey
	place   string

	tasks  int
	unused time.Time
	expiry *time.Timer
}

// use counts a task among the users of a folder, which the first one makes.
func (im *images) use(s *scratch, key imageKey, user protocol.User) *imageFolder {
	im.mu.Lock()
	defer im.mu.Unlock()
	f := im.folders[key]
	if f == nil {
		places := s.scriptPlaces()
		f = &imageFolder{scratch: s, key: key, place: places[len(places)-1]}
		f.folder = s.tmp.make(func() (string, error) { return createTmpDir(s.newName(f.place), user) })
		if im.folders == nil {
			im.folders = map[imageKey]*imageFolder{}
		}
		im.folders[key] = f
	}
	f.tasks++
	return f
}

func (im *images) release(f *imageFolder) {
	im.mu.Lock()
	f.tasks--
	f.unused = time.Now()
	keep := f.key.image != "" && f.exists()
	if keep && f.expiry == nil {
		f.expiry = time.AfterFunc(keepImages, func() { im.expire(f) })
	} else if keep {
		f.expiry.Reset(keepImages)
	}
	drop := !keep && f.tasks == 0
	if drop {
		delete(im.folders, f.key)
	}
	im.mu.Unlock()
	if drop {
		f.scratch.discard(f.folder)
	}
}

func (im *images) expire(f *imageFolder) {
	im.mu.Lock()
	defer im.mu.Unlock()
	if f.tasks == 0 && im.folders[f.key] == f && time.Since(f.unused) >= keepImages {
		delete(im.folders, f.key)
		f.scratch.startRemoval(f.folder)
	}
}

// close removes the pulled images, which the next supervisor would not know.
func (im *images) close() {
	im.mu.Lock()
	defer im.mu.Unlock()
	for _, f := range im.folders {
		f.scratch.startRemoval(f.folder)
	}
	clear(im.folders)
}
